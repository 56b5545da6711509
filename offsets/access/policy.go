package access

// Policy is what may be done to a cluster.
type Policy struct {
	ReadOnly       bool // no plan is applied
	SecondApprover bool // a plan needs another operator's approval
	NoLiveMoves    bool // no plan removes members
	Sandbox        bool // admins may create and delete topics, and produce records
}
