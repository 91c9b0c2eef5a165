package main

import (
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/alecthomas/kong"

	"vaglio/internal/service/secondopinion"
)

// advisorFlags should be the same in every web and worker process.
type advisorFlags struct {
	AdvisorURL       string        `placeholder:"URL" help:"Turns the Advisor on with this OpenAI-compatible endpoint, which usually ends in /v1."`
	AdvisorModel     string        `placeholder:"NAME" help:"The model to ask there."`
	AdvisorKey       string        `placeholder:"KEY" help:"Its key, if it needs one. Prefer the variable to the flag."`
	AdvisorTimeout   time.Duration `default:"${advisor_timeout}" help:"Most time for one answer."`
	AdvisorSlots     int           `default:"${advisor_slots}" help:"How many questions a worker has open at a time."`
	AdvisorSelection int           `default:"${advisor_selection}" help:"Most findings that one confirmation may send."`
}

func advisorDefaults() kong.Vars {
	return kong.Vars{
		"advisor_timeout": secondopinion.DefaultTimeout.String(), "advisor_slots": strconv.Itoa(secondopinion.DefaultSlots), "advisor_selection": strconv.Itoa(secondopinion.DefaultSelection),
	}
}

func (f advisorFlags) settings() (settings secondopinion.Settings, err error) {
	if f.AdvisorTimeout <= 0 || min(f.AdvisorSlots, f.AdvisorSelection) < 1 {
		return settings, errors.New("--advisor-timeout, --advisor-slots and --advisor-selection must be above zero")
	}
	settings = secondopinion.Settings{Timeout: f.AdvisorTimeout, Slots: f.AdvisorSlots, Selection: f.AdvisorSelection}
	given := secondopinion.Endpoint{Destination: secondopinion.Destination{URL: f.AdvisorURL, Model: f.AdvisorModel}, Key: f.AdvisorKey}
	if given == (secondopinion.Endpoint{}) {
		return settings, nil
	}
	if settings.Fixed, err = given.Check(); err != nil {
		return settings, fmt.Errorf("--advisor-url, --advisor-model and --advisor-key: %w", err)
	}
	return settings, nil
}
