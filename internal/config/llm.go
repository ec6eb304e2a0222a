package config

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
)

// LLMLimits holds the language model's prices, caps and the like. Zero means the default.
type LLMLimits struct {
	Timeout     time.Duration
	MaxOutput   int64
	Parallel    int64
	Options     map[string]any
	Prices      [3]float64 // of a million tokens: in, out, and cached in
	DailyTokens int64
	DailyCost   float64
}

func setTimeout(into *time.Duration, value string) (err error) {
	if *into, err = time.ParseDuration(value); err != nil || *into <= 0 {
		return fmt.Errorf("%q is not a length of time: write it with its unit, as in 90s or 5m", value)
	}
	return nil
}

func setCount(into *int64, value string) (err error) {
	if *into, err = strconv.ParseInt(value, 10, 64); err != nil || *into <= 0 {
		return fmt.Errorf("%q is not a whole number above zero: leave the setting out for the default", value)
	}
	return nil
}

func setAmount(into *float64, value string) (err error) {
	if *into, err = strconv.ParseFloat(strings.TrimSpace(value), 64); err != nil || !(*into >= 0) || math.IsInf(*into, 0) {
		return fmt.Errorf("%q is not an amount: write a plain number, as in 2.50", value)
	}
	return nil
}

func setCap(into *float64, value string) error {
	if err := setAmount(into, value); err != nil || *into > 0 {
		return err
	}
	return errors.New("a cap must be above zero: leave the setting out for no cap, or LOCI_LLM for no calls")
}

func setPrices(into *[3]float64, value string) error {
	prices := strings.Split(value, ",")
	if len(prices) < 2 || len(prices) > len(into) {
		return fmt.Errorf("%q is not IN,OUT or IN,OUT,CACHED: write the prices of a million tokens, as in 0.25,2", value)
	}
	for i, price := range prices {
		if err := setAmount(&into[i], price); err != nil {
			return err
		}
	}
	return nil
}

func setObject(into *map[string]any, value string) error {
	if json.Unmarshal([]byte(value), into) != nil {
		return errors.New(`not a JSON object: write it as in {"temperature": null, "enable_thinking": false}`)
	}
	return nil
}
