package node

// KeepNoFiles is the Config.KeepFiles that ends the keeping of others' files, and deletes those that were kept.
const KeepNoFiles = -1

// KeptFiles is the state of the files that a node keeps for others, by Config.KeepFiles.
type KeptFiles struct {
	// Bytes is how much of the Limit they take.
	Limit uint64 `json:"limit"`
	Bytes uint64 `json:"bytes"`
	// Files are here. Missing ones are on their way, or on no member that is online. There is no room for those LeftOut.
	Files   int `json:"files"`
	Missing int `json:"missing"`
	LeftOut int `json:"left_out"`
}

func (n *Node) keptFiles() *KeptFiles {
	if tally := KeptFiles(n.stock.Tally()); tally.Limit > 0 {
		return &tally
	}
	return nil
}
