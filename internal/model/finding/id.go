package finding

// MaxPerScan is the most findings that ids can number in one scan. The schema has the same figure.
const MaxPerScan = 10_000_000

// ID is the id of the finding at that place in a scan's order, counting from zero.
func ID(scanID int64, ordinal uint32) int64 { return scanID*MaxPerScan + int64(ordinal) }

// IDRange returns the first and last id that a scan's findings can have.
func IDRange(scanID int64) (first, last int64) { return ID(scanID, 0), ID(scanID, MaxPerScan-1) }

// Split is the inverse of ID.
func Split(id int64) (scanID int64, ordinal uint32) { return id / MaxPerScan, uint32(id % MaxPerScan) }
