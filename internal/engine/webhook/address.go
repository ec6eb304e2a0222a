package webhook

import (
	"errors"
	"net/netip"
	"slices"
	"sync"
)

// The reasons why an address is refused. They do not quote it, since users can read their jobs' errors.
var (
	errNever   = errors.New("the address is a cloud's metadata service, or no single host, and webhooks never go there")
	errPrivate = errors.New("the address is not public: the server's operator can allow that with LOCI_WEBHOOKS_PRIVATE=true")
)

func prefixes(list ...string) func() []netip.Prefix {
	return sync.OnceValue(func() (parsed []netip.Prefix) {
		for _, prefix := range list {
			parsed = append(parsed, netip.MustParsePrefix(prefix))
		}
		return parsed
	})
}

var (
	// metadata holds the services that hand a machine its cloud credentials.
	metadata = prefixes(
		"169.254.169.0/24", "169.254.170.0/24", "169.254.0.0/24", "169.254.42.42/32", "100.100.100.200/32", "100.96.0.96/32",
		"168.63.129.16/32", "192.0.0.192/32", "fd00:ec2::/32", "fd20:ce::254/128", "fd00:c1::a9fe:a9fe/128", "fd00:42::42/128",
		"fe80::a9fe:a9fe/128", "fd00:a9fe:a9fe::1/128")
	// reserved holds what is not public, though package netip calls it global.
	reserved = prefixes(
		"0.0.0.0/8", "100.64.0.0/10", "192.0.0.0/24", "192.0.2.0/24", "198.18.0.0/15", "198.51.100.0/24", "203.0.113.0/24",
		"240.0.0.0/4", "64:ff9b:1::/48", "100::/64", "2001::/32", "2001:db8::/32", "fec0::/10")
	// The IPv6 addresses that lead to the IPv4 one in their last four bytes, or in those after the first two.
	endsInIPv4 = prefixes("::/96", "::ffff:0:0:0/96", "64:ff9b::/96", "64:ff9b:1::/48")
	sixToFour  = prefixes("2002::/16")
)

func within(list func() []netip.Prefix, addr netip.Addr) bool {
	return slices.ContainsFunc(list(), func(p netip.Prefix) bool { return p.Contains(addr) })
}

// checkAddress reports whether a delivery may connect to addr.
func checkAddress(addr netip.Addr, allowPrivate bool) error {
	addr = addr.WithZone("").Unmap()
	if !addr.IsValid() || addr.IsUnspecified() || addr.IsMulticast() || within(metadata, addr) {
		return errNever
	}
	var inner error
	switch bytes := addr.As16(); {
	case within(endsInIPv4, addr):
		inner = checkAddress(netip.AddrFrom4([4]byte(bytes[12:])), allowPrivate)
	case within(sixToFour, addr):
		inner = checkAddress(netip.AddrFrom4([4]byte(bytes[2:6])), allowPrivate)
	}
	if inner == nil && !allowPrivate && (!addr.IsGlobalUnicast() || addr.IsPrivate() || within(reserved, addr)) {
		return errPrivate
	}
	return inner
}
