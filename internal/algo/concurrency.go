package algo

// The concurrency limit. A lease is a hold whose cost comes back when it is
// settled or lapses, so Used is the total of the record's holds.

// concurrencyUntil is a hint: nobody knows when a holder will finish.
func (s *Spec) concurrencyUntil() int64 { return min(s.Per, second) }
