"""For each skeleton, a tiny library whose turns take a callback, connected as the skeleton's comment says.

The Python and Node ones find the current turn from their context, so a checkpoint counts only if it is made inside.
"""

CALLBACK_LIBRARY = {
    "python": """
import contextvars
current = contextvars.ContextVar("turn")
def run_turn(name, callback):
    current.set(turn := {"id": name, "rounds": 0})
    status = callback(turn)
    return f"{name} {status} {turn['rounds']}"
def count_round():
    current.get()["rounds"] += 1

open_writer = lambda command: None
begin_turn = lambda writer, command: Held(lambda callback: run_turn(command["turn"], callback))
turn_id = lambda turn: turn.given["id"]
checkpoint = lambda turn, usage: turn.inside(count_round)
end_turn = lambda turn, command: {"usage_coverage": turn.end(lambda: command["status"])}
""",
    "node": """
let current;
async function runTurn(id, callback) {
  current ??= new (await import("node:async_hooks")).AsyncLocalStorage();
  const turn = { id, rounds: 0 };
  const status = await current.run(turn, callback, turn);
  return `${id} ${status} ${turn.rounds}`;
}

openWriter = () => null;
beginTurn = (writer, command) => hold((callback) => runTurn(command.turn, callback));
turnId = (turn) => turn.given.id;
checkpoint = (turn) => turn.inside(() => current.getStore().rounds++);
endTurn = async (turn, command) => ({ usage_coverage: await turn.end(() => command.status) });
""",
    "go": """
type state struct {
	id     string
	rounds int
}
func runTurn(id string, callback func(*state) string) string {
	turn := &state{id: id}
	status := callback(turn)
	return fmt.Sprint(id, " ", status, " ", turn.rounds)
}

type held = *Held[*state, string, string]
func openWriter(command Message) Writer { return nil }
func beginTurn(writer Writer, command Message) Turn {
	return hold(func(wait func(*state) string) string { return runTurn(command["turn"].(string), wait) })
}
func turnID(turn Turn) string { return turn.(held).Given.id }
func checkpoint(turn Turn, usage Message) { turn.(held).Given.rounds++ }
func endTurn(turn Turn, command Message) Message {
	return Message{"usage_coverage": turn.(held).End(command["status"].(string))}
}
""",
    "r": """
run_turn <- function(id, callback) {
  turn <- list2env(list(id = id, rounds = 0))
  status <- callback(turn)
  paste(id, status, turn$rounds)
}

open_writer <- function(command) NULL
begin_turn <- function(writer, command) {
  result <- run_turn(command[["turn"]], function(turn) serve_turn(command, turn)[["status"]])
  ended(list(usage_coverage = result))
}
turn_id <- function(turn) turn$id
checkpoint <- function(turn, usage) turn$rounds <- turn$rounds + 1
""",
}
