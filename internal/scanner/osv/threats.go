package osv

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"encoding/csv"
	"errors"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/klauspost/compress/zstd"

	"vaglio/internal/model/fault"
)

// The lists that say how likely a vulnerability is to be exploited. A generation holds each like an ecosystem.
const (
	// KEV is CISA's catalogue of known exploited vulnerabilities.
	KEV = "KEV"
	// EPSS is FIRST's estimate of the probability of exploitation in the next 30 days.
	EPSS = "EPSS"
)

// maxThreatBytes bounds an unpacked list. EPSS, the larger, has about 10 MiB.
const maxThreatBytes = 256 << 20

var (
	cveForm   = matcher(`^CVE-\d{4}-\d{4,19}$`)
	scoreDate = regexp.MustCompile(`score_date:(\d{4}-\d\d-\d\d)`)
)

// ThreatList has a number for each CVE: its probability in EPSS, and 1 in KEV.
type ThreatList map[string]float64

// BuildThreats makes a pack of a file that is KEV's JSON or EPSS's CSV, gzipped or not. It reports false for a file of any other kind.
// The pack is packMagic and then the list as compressed JSON.
func BuildThreats(path, dir string) (pack Pack, isList bool, err error) {
	file, err := os.Open(path)
	if err != nil {
		return pack, false, err
	}
	defer file.Close()
	content := bufio.NewReader(file)
	if head, _ := content.Peek(2); string(head) == "\x1f\x8b" {
		unpacked, err := gzip.NewReader(content)
		if err != nil {
			return pack, false, nil
		}
		content = bufio.NewReader(io.LimitReader(unpacked, maxThreatBytes))
	}
	if mark, _ := content.Peek(3); string(mark) == "\uFEFF" {
		_, _ = content.Discard(len(mark))
	}
	head, _ := content.Peek(1024)
	var list ThreatList
	switch head = bytes.TrimSpace(head); {
	case bytes.HasPrefix(head, []byte("{")) && bytes.Contains(head, []byte(`"catalogVersion"`)):
		pack.Ecosystem = KEV
		list, pack.Newest, err = readKEV(content)
	case bytes.HasPrefix(head, []byte("#model_version")), bytes.HasPrefix(head, []byte("cve,epss")):
		if pack.Ecosystem = EPSS; scoreDate.Match(head) {
			pack.Newest, _ = time.Parse(time.DateOnly, string(scoreDate.FindSubmatch(head)[1]))
		}
		list, err = readEPSS(content)
	default:
		return pack, false, nil
	}
	if err == nil && len(list) == 0 {
		err = errors.New("it has no CVE")
	}
	if err != nil {
		return pack, true, fault.AdvisoryInvalid.New("This is not a whole %s list: %.200s.", pack.Ecosystem, err.Error())
	}
	pack.Path, pack.Records = filepath.Join(dir, pack.Ecosystem+".pack"), len(list)
	data, err := json.Marshal(list, json.Deterministic(true))
	if err != nil {
		return pack, true, err
	}
	return pack, true, os.WriteFile(pack.Path, zstd.EncodeTo([]byte(packMagic), data), 0o600)
}

func readKEV(content io.Reader) (ThreatList, time.Time, error) {
	var catalogue struct {
		Released        time.Time `json:"dateReleased"`
		Vulnerabilities []struct {
			CVE string `json:"cveID"`
		} `json:"vulnerabilities"`
	}
	err := json.UnmarshalRead(io.LimitReader(content, maxThreatBytes), &catalogue)
	list := ThreatList{}
	for _, v := range catalogue.Vulnerabilities {
		if id := strings.TrimSpace(v.CVE); cveForm(id) {
			list[id] = 1
		}
	}
	return list, catalogue.Released.UTC(), err
}

func readEPSS(content io.Reader) (ThreatList, error) {
	rows, list := csv.NewReader(io.LimitReader(content, maxThreatBytes)), ThreatList{}
	rows.Comment = '#'
	for {
		row, err := rows.Read()
		if errors.Is(err, io.EOF) {
			return list, nil
		} else if err != nil {
			return nil, err
		}
		if len(row) < 2 || !cveForm(row[0]) {
			continue // It is the heading.
		}
		probability, err := strconv.ParseFloat(row[1], 64)
		if err != nil || !(probability >= 0 && probability <= 1) {
			return nil, errors.New("the score of " + row[0] + " is no probability")
		}
		list[strings.Clone(row[0])] = probability
	}
}

// ReadThreats reads a pack that BuildThreats wrote.
func ReadThreats(pack []byte) (list ThreatList, err error) {
	frame, ok := bytes.CutPrefix(pack, []byte(packMagic))
	data, err := zstd.DecodeTo(nil, frame)
	if !ok || err != nil {
		return nil, errDamaged
	}
	err = json.Unmarshal(data, &list)
	return list, err
}
