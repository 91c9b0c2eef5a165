package secondopinion

import (
	"slices"
	"strings"
	"testing"

	"vaglio/internal/service/review"
)

// A model's message is refused, or gives a whole opinion.
func FuzzOpinion(f *testing.F) {
	answer := `{"reasoning": "It is constant.", "verdict": "` + review.Assessments[0] + `", "confidence": 0.8, "fix": ""}`
	f.Add(answer)
	f.Add("<think>Perhaps {\"verdict\": 1}</think>\nHere it is:\n```json\n" + answer + "\n```")
	f.Fuzz(func(t *testing.T, message string) {
		opinion, err := readOpinion(message)
		whole := slices.Contains(review.Assessments, opinion.Assessment) && opinion.Confidence >= 0 && opinion.Confidence <= 1 && strings.TrimSpace(opinion.Reasoning) != ""
		if whole != (err == nil) {
			t.Errorf("%+v, %v", opinion, err)
		}
	})
}
