package reset

import "tidemark/internal/human"

// Notes says what moving these rows cannot do.
func Notes(moves []Move, now FreshState) []string {
	var streams, memberless, created []string
	for rows := range ByGroup(moves) {
		switch g := now.Group(rows[0].Group); {
		case g.Err != nil || !g.InKafka():
		case g.Missing():
			created = append(created, g.Name)
		case g.IsStreams():
			streams = append(streams, g.Name)
		case now.Committing[g.Name] > 0 || g.IsSimple():
			memberless = append(memberless, g.Name)
		}
	}
	var notes []string
	add := func(names []string, before, after string) {
		if len(names) > 0 {
			notes = append(notes, before+human.List(names, len(names))+after)
		}
	}
	add(created, "Kafka had no group named ", " before this plan, which creates it.")
	add(streams, "Kafka Streams runs ", ". A move changes where it reads, not its state stores: records read again are counted again.")
	add(
		memberless, "Commits for ",
		" did not come from group members. "+
			"If Flink or Spark made them, the job resumes from its own checkpoint, which a move does not change.",
	)
	add(now.Unread(), "Left out: ", ".")
	return notes
}
