package cvss

import "testing"

func TestScore(t *testing.T) {
	for vector, want := range map[string]float64{
		"AV:N/AC:L/Au:N/C:P/I:P/A:P":                                      7.5,
		"CVSS:2.0/AV:N/AC:L/Au:N/C:C/I:C/A:C":                             10,
		"CVSS:3.0/AV:N/AC:L/PR:N/UI:R/S:C/C:L/I:L/A:N":                    6.1,
		"CVSS:3.1/AV:N/AC:L/PR:N/UI:N/S:U/C:H/I:H/A:H/E:U":                9.8,
		"CVSS:3.1/AV:N/AC:L/PR:N/UI:N/S:U/C:N/I:N/A:N":                    0,
		"CVSS:4.0/AV:N/AC:L/AT:N/PR:N/UI:N/VC:H/VI:H/VA:H/SC:N/SI:N/SA:N": 9.3,
	} {
		if got, ok := Score(vector); !ok || got != want {
			t.Errorf("Score(%q) = %v, %v; want %v", vector, got, ok, want)
		}
	}
}

func TestScoreRefusesWhatIsNoVector(t *testing.T) {
	for _, vector := range []string{"", "7.5", "high", "CVSS:3.1", "CVSS:3.1/AV:N", "CVSS:4.0", "CVSS:4.0/", "CVSS:4.0/AV:N", "CVSS:5.0/AV:N", "AV:N/AC:L"} {
		if got, ok := Score(vector); ok {
			t.Errorf("Score(%q) = %v, want a refusal", vector, got)
		}
	}
}
