package osv

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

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
	cveForm     = matcher(`^CVE-\d{4}-\d{4,19}$`)
	epssHeading = matcher(`^(?i)[\w ,;\t"]*\bepss\b`)
	scoreDate   = regexp.MustCompile(`score_date:(\d{4}-\d\d-\d\d)`)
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
	content = bufio.NewReader(transform.NewReader(content, unicode.BOMOverride(transform.Nop)))
	head, _ := content.Peek(1024)
	var list ThreatList
	switch head = bytes.TrimSpace(head); {
	case bytes.HasPrefix(head, []byte("{")):
		pack.Ecosystem = KEV
		list, pack.Newest, err = readKEV(content)
	case bytes.HasPrefix(head, []byte("#model_version")), epssHeading(string(head)):
		if pack.Ecosystem = EPSS; scoreDate.Match(head) {
			pack.Newest, _ = time.Parse(time.DateOnly, string(scoreDate.FindSubmatch(head)[1]))
		}
		list, err = readEPSS(content)
	default:
		return pack, false, nil
	}
	if err == nil && len(list) == 0 {
		err = errors.New("it lists no CVE")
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
	if err == nil && catalogue.Vulnerabilities == nil {
		err = errors.New(`it has no "vulnerabilities". OSV records are imported as a zip`)
	}
	list := ThreatList{}
	for _, v := range catalogue.Vulnerabilities {
		if id := strings.TrimSpace(v.CVE); cveForm(id) {
			list[id] = 1
		}
	}
	return list, catalogue.Released.UTC(), err
}

// readEPSS finds its columns by their names, since the percentile beside the score would pass for one.
func readEPSS(content io.Reader) (ThreatList, error) {
	rows, list := csv.NewReader(io.LimitReader(content, maxThreatBytes)), ThreatList{}
	rows.Comment = '#'
	heading, err := rows.Read()
	column := func(name string) int {
		return slices.IndexFunc(heading, func(cell string) bool { return strings.EqualFold(strings.TrimSpace(cell), name) })
	}
	idAt, scoreAt := column("cve"), column("epss")
	if err != nil || idAt < 0 || scoreAt < 0 {
		return nil, errors.New("its first row must name the columns cve and epss, with commas between")
	}
	for {
		row, err := rows.Read()
		if errors.Is(err, io.EOF) {
			return list, nil
		} else if err != nil {
			return nil, err
		}
		id, score := strings.TrimSpace(row[idAt]), strings.TrimSpace(row[scoreAt])
		if id == "" && score == "" {
			continue
		}
		probability, err := strconv.ParseFloat(score, 64)
		if line, _ := rows.FieldPos(0); !cveForm(id) || err != nil || !(probability >= 0 && probability <= 1) {
			return nil, fmt.Errorf("line %d needs a CVE id and a score from 0 to 1, not %.40q and %.20q", line, id, score)
		}
		list[strings.Clone(id)] = probability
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
