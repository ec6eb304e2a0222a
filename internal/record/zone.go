package record

import (
	"sync"
	"time"

	"github.com/loci/loci/memory"
)

// zones spares each request a read of the zone database.
var zones sync.Map

// Zone returns the IANA zone of a request, or fallback if it names none.
func Zone(name string, fallback *time.Location) (*time.Location, error) {
	if name == "" {
		return fallback, nil
	}
	if zone, ok := zones.Load(name); ok {
		return zone.(*time.Location), nil
	}
	zone, err := time.LoadLocation(name)
	if err != nil {
		return nil, memory.Invalidf("unknown timezone %.60q: use an IANA name such as Asia/Shanghai", name)
	}
	zones.Store(name, zone)
	return zone, nil
}
