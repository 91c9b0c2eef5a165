package alert

import (
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"vaglio/internal/model/apitype"
	"vaglio/internal/model/fault"
	"vaglio/internal/model/finding"
	"vaglio/internal/model/safetext"
)

// Filter chooses alerts. All of its keys must hold, and of one key's values any may. Without a status it chooses open alerts.
type Filter map[string][]string

// The keys of a filter. Parameters describes them.
const (
	ByProject       = "project"
	ByTarget        = "target"
	ByScanner       = "scanner"
	ByRule          = "rule"
	ByPackage       = "package"
	ByStatus        = "status"
	ByState         = "state"
	BySeverity      = "severity"
	ByCategory      = "category"
	ByOwner         = "owner"
	ByOverdue       = "overdue"
	ByDoubtful      = "doubtful"
	ByCounted       = "counted"
	ByAlwaysBlocked = "always_blocked"
	BySecret        = "secret"
	ByText          = "q"
	ByMinAge        = "min_age"
	ByMaxAge        = "max_age"
	ByExpiresWithin = "expires_within"
	ByOpenOn        = "open_on"
	BySeenSince     = "seen_since"
	BySeenBefore    = "seen_before"
	ByEndedSince    = "ended_since"
	ByEndedBefore   = "ended_before"
)

// The keys that go by KEV and EPSS.
const (
	ByExploited = "exploited"
	ByMinEPSS   = "min_epss"
)

// The values of ByOwner that are not names.
const (
	Mine   = "mine"
	Nobody = "nobody"
	// FormerMember is anyone who has lost their role in the alert's project, or whose account is disabled.
	FormerMember = "former"
)

// Yes is the value of a yes-or-no key that asks for it.
const Yes = "true"

// Statuses lists the values of ByStatus.
var Statuses = []string{apitype.AlertOpen, apitype.AlertResolved, apitype.AlertClosed}

// Parameter is one key of a filter.
type Parameter struct {
	Key, Meaning string
	// Choices are its values, if those are fixed. They may be joined by commas.
	Choices []string
	single  bool
	check   func(value string) (wanted string)
}

var yesOrNo = []string{Yes, "false"}

// Parameters lists the keys of a filter.
var Parameters = []Parameter{
	{Key: ByProject, Meaning: "A project's name."},
	{Key: ByStatus, Meaning: "open unless given.", Choices: Statuses},
	{Key: ByState, Meaning: "The state of its findings.", Choices: Texts(finding.States)},
	{Key: BySeverity, Meaning: "The worst severity among its findings.", Choices: Texts(finding.Severities)},
	{Key: ByCategory, Meaning: "The sort of problem.", Choices: Texts(finding.Categories)},
	{Key: ByScanner, Meaning: "A scanner that reports it."},
	{Key: ByTarget, Meaning: "A target that has it."},
	{Key: ByOwner, Meaning: "An account's name, mine, nobody, or former for those who have lost access."},
	{Key: ByOverdue, Meaning: "Past its due date, and open or in need of review.", Choices: yesOrNo, single: true},
	{Key: ByAlwaysBlocked, Meaning: "It counts for the default branch's gate, and the policy always blocks it.", Choices: yesOrNo, single: true},
	{Key: ByDoubtful, Meaning: "A secret that is only a doubtful guess.", Choices: yesOrNo, single: true},
	{Key: ByCounted, Meaning: "It counts for the default branch's gate. Severity is then the one that it counts with.", Choices: yesOrNo, single: true},
	{Key: ByExploited, Meaning: "A vulnerability that is known to be exploited.", Choices: []string{Yes}, single: true},
	{Key: ByMinEPSS, Meaning: "A vulnerability with at least this probability of exploitation, from 0 to 1.", single: true, check: checkProbability},
	{Key: ByRule, Meaning: "A whole rule.", single: true},
	{Key: ByPackage, Meaning: "A package's name.", single: true},
	{Key: BySecret, Meaning: "A finding's metadata.secret_id.", single: true},
	{Key: ByText, Meaning: "Text in its rule, title, message, place, package, advisory ids, ticket or reasons, or a weakness such as CWE-89.", single: true},
	{Key: ByMinAge, Meaning: "First seen at least this many days ago.", single: true, check: checkDays},
	{Key: ByMaxAge, Meaning: "First seen less than this many days ago.", single: true, check: checkDays},
	{Key: ByExpiresWithin, Meaning: "Its decision ends within this many days.", single: true, check: checkDays},
	{Key: BySeenSince, Meaning: "First seen on or after this date, in UTC.", single: true, check: checkDate},
	{Key: BySeenBefore, Meaning: "First seen before this date.", single: true, check: checkDate},
	{Key: ByEndedSince, Meaning: "Resolved or closed on or after this date.", single: true, check: checkDate},
	{Key: ByEndedBefore, Meaning: "Resolved or closed before this date.", single: true, check: checkDate},
	{Key: ByOpenOn, Meaning: "First seen, and not ended, by the end of this date.", single: true, check: checkDate},
}

// Texts converts fixed values to those of a filter.
func Texts[T ~string](values []T) []string {
	converted := make([]string, len(values))
	for i, value := range values {
		converted[i] = string(value)
	}
	return converted
}

const maxDays = 36500

func checkDays(value string) (wanted string) {
	if days, err := strconv.Atoi(value); err != nil || days < 0 || days > maxDays {
		return "a number of days"
	}
	return ""
}

func checkDate(value string) (wanted string) {
	if _, err := time.Parse(time.DateOnly, value); err != nil {
		return "a date such as 2031-12-31"
	}
	return ""
}

// ParseFilter reads a filter from a query string. It ignores other keys, and empty values.
func ParseFilter(query url.Values) (Filter, error) {
	filter := Filter{}
	for _, p := range Parameters {
		values := slices.Clone(query[p.Key])
		if p.Choices != nil || p.Key == ByProject {
			values = strings.Split(strings.Join(values, ","), ",")
		}
		if p.Key == ByText && len(values) > 0 {
			values[0] = strings.TrimSpace(values[0])
		}
		values = slices.DeleteFunc(values, func(value string) bool { return value == "" })
		if err := p.checkValues(values); err != nil {
			return nil, err
		}
		if len(values) > 0 {
			filter[p.Key] = values
		}
	}
	return filter, nil
}

func (p Parameter) checkValues(values []string) error {
	if p.single && len(values) > 1 {
		return fault.InvalidRequest.New("The filter %s takes one value.", p.Key)
	}
	for _, value := range values {
		var wanted string
		switch {
		case safetext.Fit(value, finding.MaxPath) != value:
			wanted = "text of at most " + strconv.Itoa(finding.MaxPath) + " bytes"
		case p.Choices != nil && !slices.Contains(p.Choices, value):
			wanted = "one of " + strings.Join(p.Choices, ", ")
		case p.check != nil:
			wanted = p.check(value)
		}
		if wanted != "" {
			return fault.InvalidRequest.New("The filter %s takes %s, not %.40q.", p.Key, wanted, value)
		}
	}
	return nil
}

// Get returns the key's first value, or nothing.
func (f Filter) Get(key string) string { return url.Values(f).Get(key) }

// With returns a copy in which the key has those values. Without any, the key does not filter.
func (f Filter) With(key string, values ...string) Filter {
	changed := Filter{}
	maps.Copy(changed, f)
	if changed[key] = values; len(values) == 0 {
		delete(changed, key)
	}
	return changed
}
