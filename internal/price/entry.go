package price

import "time"

// Cost is billionths of a dollar, so that sums are exact in any order.
type Cost int64

// USD returns c in dollars.
func (c Cost) USD() float64 { return float64(c) / 1e9 }

// The values of [Entry.Source].
const (
	SourceBuiltIn  = "built-in"
	SourceUpdate   = "update"
	SourceOverride = "override"
)

// Entry is one model's price from one time on. Its maps, slices and pointers
// are shared with the book, and must not be changed.
type Entry struct {
	Model  string `json:"model,omitempty"`
	Source string `json:"source,omitempty"`
	// From is zero for a price that has always held.
	From time.Time `json:"from,omitzero"`
	Price
}

// Price is all that a model's calls are charged by.
type Price struct {
	Schedule
	// Tiers holds the service tiers "priority", "flex" and "batch".
	Tiers map[string]Schedule `json:"tiers,omitempty"`
	// Fast multiplies the token rates in fast mode. It is 0 if unknown.
	Fast float64 `json:"fast,omitempty"`
	// Regions holds the multiplier for each region that a call can be kept in.
	Regions map[string]float64 `json:"regions,omitempty"`
	// WebSearch is dollars per thousand searches.
	WebSearch *float64 `json:"webSearch,omitempty"`
}

// Schedule is the rates of one service tier, by the size of the prompt.
type Schedule struct {
	Rates
	// Long is in rising order of Above.
	Long []LongRates `json:"long,omitempty"`
}

// LongRates hold for the whole of a call whose prompt is over Above tokens.
type LongRates struct {
	Above int64 `json:"above"`
	Rates
}

// Rates are dollars per million tokens. A nil rate is unknown.
type Rates struct {
	Input        float64  `json:"input"`
	Output       float64  `json:"output"`
	CacheRead    *float64 `json:"cacheRead,omitempty"`
	CacheWrite   *float64 `json:"cacheWrite,omitempty"`
	CacheWrite1h *float64 `json:"cacheWrite1h,omitempty"`
}

// Report is what an update did.
type Report struct {
	// Added is the models that had no price, and Changed those that have a new one.
	Added   []string `json:"added"`
	Changed []string `json:"changed"`
	// Unchanged counts the models whose price stands.
	Unchanged int `json:"unchanged"`
	// Skipped counts the entries with no usable token prices, and Implausible
	// the single rates that were left out of usable ones.
	Skipped     int       `json:"skipped"`
	Implausible int       `json:"implausible"`
	UpdatedAt   time.Time `json:"updatedAt"`
}
