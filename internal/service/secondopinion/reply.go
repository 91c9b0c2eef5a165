package secondopinion

import (
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"vaglio/internal/service/review"
)

// schema keeps to what strict structured output allows everywhere. The reasoning comes first, so that the assessment can follow from it.
const schema = `{"type": "object", "additionalProperties": false, "required": ["reasoning", "verdict", "confidence", "fix"], "properties": {
	"reasoning": {"type": "string"},
	"verdict": {"type": "string", "enum": ["true_positive", "false_positive", "needs_review"]},
	"confidence": {"type": "number"},
	"fix": {"type": "string"}}}`

// maxCandidates keeps the search for the answer linear in the reply's length.
const maxCandidates = 16

var answerStart = regexp.MustCompile(`\{\s*"(?:reasoning|verdict|confidence|fix)"\s*:`)

// readOpinion finds the one answer in a model's message, which may have thoughts, prose or a code fence around it.
// Its errors quote nothing of the message.
func readOpinion(message string) (review.Opinion, error) {
	if jsontext.Value(message).IsValid() {
		return decodeOpinion([]byte(message))
	}
	// Some chat templates open the thoughts themselves, so that only their end is in the message.
	if _, after, closed := strings.Cut(message, "</think>"); closed {
		message = after
	} else if strings.HasPrefix(strings.TrimSpace(message), "<think>") {
		return review.Opinion{}, errors.New("the model never finished thinking")
	}
	var answers []review.Opinion
	problem := errors.New("it holds no JSON object with a verdict")
	candidates := answerStart.FindAllStringIndex(message, maxCandidates+1)
	for _, at := range candidates {
		value, err := jsontext.NewDecoder(strings.NewReader(message[at[0]:])).ReadValue()
		if err != nil {
			continue
		}
		if answer, err := decodeOpinion(value); err != nil {
			problem = err
		} else if !slices.Contains(answers, answer) {
			answers = append(answers, answer)
		}
	}
	switch {
	case len(answers) > 1 || len(candidates) > maxCandidates:
		// One of them may be quoted from the finding.
		return review.Opinion{}, errors.New("it holds more than one answer")
	case len(answers) == 0:
		return review.Opinion{}, problem
	}
	return answers[0], nil
}

func decodeOpinion(value []byte) (review.Opinion, error) {
	var given struct {
		Assessment string   `json:"verdict"`
		Confidence *float64 `json:"confidence"`
		Reasoning  string   `json:"reasoning"`
		Fix        *string  `json:"fix"`
	}
	switch err := json.Unmarshal(value, &given, json.RejectUnknownMembers(true)); {
	case errors.Is(err, json.ErrUnknownName):
		return review.Opinion{}, errors.New("it has a key that was not asked for")
	case err != nil:
		return review.Opinion{}, errors.New("a value has the wrong type")
	case !slices.Contains(review.Assessments, given.Assessment):
		return review.Opinion{}, errors.New("its verdict is none of " + strings.Join(review.Assessments, ", "))
	case given.Confidence == nil || *given.Confidence < 0 || *given.Confidence > 1:
		return review.Opinion{}, errors.New("its confidence is no number from 0 to 1")
	case strings.TrimSpace(given.Reasoning) == "" || given.Fix == nil:
		return review.Opinion{}, errors.New("its reasoning or fix is missing")
	}
	return review.Opinion{Assessment: given.Assessment, Confidence: *given.Confidence, Reasoning: given.Reasoning, Fix: *given.Fix}, nil
}
