package state

import (
	"slices"

	"github.com/tidwall/gjson"

	"github.com/pirig/pirig/internal/pi/record"
	"github.com/pirig/pirig/wire"
)

// A UserMessage is a message that the model has yet to receive.
type UserMessage struct {
	Text   string
	Images []wire.Raw
	Raw    wire.Raw
	// IsCustom means that an extension sent it with the role custom. It has only Raw.
	IsCustom bool
}

// NewUserMessage returns a message with the current time.
func (s *State) NewUserMessage(text string, images ...wire.Raw) *UserMessage {
	message := record.UserMessage{Role: wire.RoleUser, Content: record.EncodeContent(text, images...), Timestamp: s.Stamp.GetMillis()}
	return &UserMessage{Text: text, Images: images, Raw: record.Encode(message)}
}

// A Queue has the messages that the agent has yet to take, and the texts that queue_update lists.
// A text is listed until its message starts.
type Queue struct {
	messages []*UserMessage
	listed   []wire.Text
}

// Add appends a message.
func (q *Queue) Add(message *UserMessage) {
	q.messages, q.listed = append(q.messages, message), append(q.listed, wire.Text(message.Text))
}

// AddCustom appends a custom message, which is not listed.
func (q *Queue) AddCustom(message wire.Raw) {
	q.messages = append(q.messages, &UserMessage{Raw: message, IsCustom: true})
}

func (q *Queue) take(mode string) []*UserMessage {
	count := min(len(q.messages), 1)
	if mode == "all" {
		count = len(q.messages)
	}
	taken := q.messages[:count:count]
	q.messages = q.messages[count:]
	return taken
}

// Unlist removes text from the list, and reports whether it was there.
func (q *Queue) Unlist(text string) bool {
	i := slices.Index(q.listed, wire.Text(text))
	if i >= 0 {
		q.listed = slices.Delete(q.listed, i, i+1)
	}
	return i >= 0
}

// TakeSteering removes and returns the steering messages that are delivered next.
func (s *State) TakeSteering() []*UserMessage { return s.Steering.take(s.Settings.SteeringMode) }

// TakeFollowUps removes and returns the follow-up messages that are delivered next.
func (s *State) TakeFollowUps() []*UserMessage { return s.FollowUp.take(s.Settings.FollowUpMode) }

// HasQueuedMessages reports whether the agent has a message to take.
func (s *State) HasQueuedMessages() bool {
	return len(s.Steering.messages)+len(s.FollowUp.messages) > 0
}

// CountListedMessages returns the pendingMessageCount of get_state.
func (s *State) CountListedMessages() int { return len(s.Steering.listed) + len(s.FollowUp.listed) }

func (s *State) getQueues() record.Queues {
	return record.Queues{Steering: s.Steering.listed, FollowUp: s.FollowUp.listed}
}

// EncodeQueueUpdate returns the queue_update for the current queues.
func (s *State) EncodeQueueUpdate() string {
	return record.EncodeEvent(wire.TypeQueueUpdate, s.getQueues())
}

// parseQueue returns the queue that has the texts of a recorded queue_update.
func (s *State) parseQueue(texts gjson.Result) (q Queue) {
	for text := range texts.Values() {
		q.Add(s.NewUserMessage(wire.Unquote(text.Raw)))
	}
	return q
}
