package reset

// StateResetAdvice comes before a plan's StateResets.
const StateResetAdvice = "To start from empty state, stop every instance and apply this plan. Then run the command below, " +
	"and delete the application's folder under state.dir on each instance. The command deletes the internal topics, " +
	"which no undo brings back, and leaves the input offsets alone."
