package offsets

// SharedOwners lists the members that read each partition of a share group. It is nil for other groups, where a partition has one Owner.
func (g *Group) SharedOwners() map[Partition][]*Member {
	if g.Type != Share {
		return nil
	}
	owners := map[Partition][]*Member{}
	for i := range g.Members {
		for _, p := range g.Members[i].Owns {
			owners[p] = append(owners[p], &g.Members[i])
		}
	}
	return owners
}
