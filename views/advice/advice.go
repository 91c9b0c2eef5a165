// Package advice draws the Advisor's pages and its panel beside a finding. All that a model wrote is shown as text.
package advice

import (
	"fmt"
	"math"

	"vaglio/internal/model/apitype"
	"vaglio/internal/model/fault"
	"vaglio/internal/model/finding"
	"vaglio/internal/model/safetext"
	"vaglio/internal/queue/job"
	"vaglio/internal/service/review"
	"vaglio/internal/service/secondopinion"
	"vaglio/views"
)

// quotedReasoning is the most bytes of advice that are offered as a decision's reason.
const quotedReasoning = 1000

// Consent is a preview with the form that agrees to it.
type Consent struct {
	secondopinion.AdvisorPreview
	// Key makes a double click one request.
	Key string
	// Problem is why the last try was refused.
	Problem *fault.Error
}

// Origin is the scan that a page belongs to, and the place in its workbench to go back to.
type Origin struct {
	Scan apitype.Scan
	Back string
}

func (o Origin) frame(title string) views.Frame {
	return views.Frame{Title: title, Crumbs: []views.Link{
		{Label: o.Scan.Project, URL: views.ProjectURL(o.Scan.Project)}, {Label: fmt.Sprint("Scan ", o.Scan.ID), URL: o.Back}, {Label: title},
	}}
}

// BatchURL is the path of the page that follows one confirmation's questions.
func BatchURL(id int64) string { return fmt.Sprint("/advice/", id) }

// FindingURL is the lasting link to a finding.
func FindingURL(id int64) string { return fmt.Sprint("/findings/", id) }

func previewURL(findingID int64) string {
	scanID, _ := finding.Split(findingID)
	return views.WithQuery(views.ScanURL(scanID)+"/advice", "finding", fmt.Sprint(findingID), "back", FindingURL(findingID))
}

// Version changes whenever one of the jobs does. A poll sends it back to learn whether anything changed.
func Version(items ...secondopinion.Inquiry) string {
	var sum int64
	for _, item := range items {
		sum += item.Job.ID + item.Job.Revision
	}
	return fmt.Sprint(sum)
}

// AssessmentLabel words a model's assessment so that it cannot be mistaken for a review state.
func AssessmentLabel(assessment string) string { return assessments[assessment].label }

// No assessment is shown in green, and none suggests a state that the model did not name.
var assessments = map[string]struct {
	label string
	tone  views.Tone
	state finding.State
}{
	review.TruePositive:  {"Likely real", views.Bad, finding.Open},
	review.FalsePositive: {"Likely false positive", views.Neutral, finding.FalsePositive},
	review.Undecided:     {"Cannot tell", views.Warn, finding.NeedsReview},
}

func percent(confidence float64) string { return fmt.Sprint(math.Round(confidence*100), "%") }

func reasonFrom(a *review.Advice) string {
	return "Advised by " + a.Model + ": " + safetext.Fit(a.Reasoning, quotedReasoning)
}

func place(path string, line int32) string {
	if line == 0 {
		return path
	}
	return fmt.Sprint(path, ":", line)
}

// progressText describes the state of a question and, once it has ended, whether its text was sent.
func progressText(i secondopinion.Inquiry) string {
	switch status := i.Job.Status; {
	case status == job.Completed:
		return ""
	case status == job.Cancelling:
		return "Stopping."
	case !i.Active() && i.Sent:
		return "The text had already been sent to " + i.URL + ", and cannot be taken back."
	case !i.Active():
		return "Nothing was sent."
	case status == job.Queued && i.Job.Error != nil:
		return fmt.Sprintf("Attempt %d of %d follows.", i.Job.Attempt+1, i.Job.MaxAttempts)
	case i.Sent:
		return "Sent. Waiting for " + i.Model + " to answer."
	}
	return "Not sent yet."
}
