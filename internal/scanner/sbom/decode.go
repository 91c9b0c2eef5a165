package sbom

import (
	"bytes"
	"errors"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"vaglio/internal/model/fault"
)

// A document of tiny entries takes far more memory than bytes, so the size limit also bounds their number.
const (
	bytesPerComponent = 128
	bytesPerLicence   = 96
	bytesPerValue     = 20
	alwaysAllowed     = 10_000
)

var specVersions = []text{"1.2", "1.3", "1.4", "1.5", "1.6", "1.7"}

// decoder reads documents that share one size limit.
type decoder struct {
	maxBytes, bytes, values, components, licences int64
}

func tooLarge(maxBytes int64) error {
	return fault.SBOMTooLarge.New("The SBOM is larger, or has more entries, than fits the limit of %d bytes. Raise --max-sbom.", maxBytes)
}

// admits counts the document against the limit and reports whether it still holds.
func (d *decoder) admits(raw []byte) bool {
	d.bytes += int64(len(raw))
	d.values += int64(bytes.Count(raw, []byte(",")))
	return d.bytes <= d.maxBytes && d.values <= alwaysAllowed+d.maxBytes/bytesPerValue
}

func (d *decoder) admitsComponent() bool {
	d.components++
	return d.components <= alwaysAllowed+d.maxBytes/bytesPerComponent
}

func (d *decoder) admitsLicence() bool {
	d.licences++
	return d.licences <= alwaysAllowed+d.maxBytes/bytesPerLicence
}

// counter asks before each T is decoded, and leaves the decoding to the default.
func counter[T any](admits func() bool, maxBytes int64) *json.Unmarshalers {
	return json.UnmarshalFromFunc(func(*jsontext.Decoder, *T) error {
		if !admits() {
			return tooLarge(maxBytes)
		}
		return errors.ErrUnsupported
	})
}

func (d *decoder) decode(raw []byte) (*bom, error) {
	if !d.admits(raw) {
		return nil, tooLarge(d.maxBytes)
	}
	count := json.JoinUnmarshalers(counter[component](d.admitsComponent, d.maxBytes), counter[licenceChoice](d.admitsLicence, d.maxBytes))
	var doc bom
	err := json.Unmarshal(bytes.TrimPrefix(raw, []byte("\ufeff")), &doc,
		jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true), json.WithUnmarshalers(count))
	// The decoder's own messages quote the input, which may be a secret.
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return nil, fault.SBOMInvalid.New("The SBOM is not JSON, or is cut off, at byte %d.", syntax.ByteOffset)
	}
	semantic, misshapen := errors.AsType[*json.SemanticError](err)
	switch {
	case fault.Is(err, fault.SBOMTooLarge):
		return nil, tooLarge(d.maxBytes)
	case misshapen:
		return nil, fault.SBOMInvalid.New("The SBOM has a value of a type that CycloneDX does not allow near byte %d.", semantic.ByteOffset)
	case err != nil:
		return nil, fault.SBOMInvalid.New("The SBOM is empty or cut off.")
	case doc.Format != "CycloneDX":
		return nil, fault.SBOMInvalid.New(`The SBOM is not CycloneDX: its bomFormat must be "CycloneDX".`)
	case !slices.Contains(specVersions, doc.SpecVersion):
		return nil, fault.SBOMInvalid.New("The SBOM's specVersion must be one of CycloneDX 1.2 to 1.7.")
	}
	return &doc, nil
}

// text is a string that may have been written as a number or a boolean. Any other value reads as empty.
type text string

func (t *text) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	if kind := dec.PeekKind(); kind == '{' || kind == '[' || kind == 'n' {
		return dec.SkipValue()
	}
	token, err := dec.ReadToken()
	if err == nil {
		*t = text(token.String())
	}
	return err
}

// list is an array whose empty entries are dropped, or a lone entry written without brackets.
// A repeated key adds to it, so that no component is lost.
type list[T comparable] []T

func (l *list[T]) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	if dec.PeekKind() != '[' {
		return l.readEntry(dec)
	}
	_, err := dec.ReadToken()
	for err == nil && dec.PeekKind() != ']' {
		err = l.readEntry(dec)
	}
	if err == nil {
		_, err = dec.ReadToken()
	}
	return err
}

func (l *list[T]) readEntry(dec *jsontext.Decoder) error {
	var empty T
	last := len(*l)
	*l = append(*l, empty)
	err := json.UnmarshalDecode(dec, &(*l)[last])
	if (*l)[last] == empty {
		*l = (*l)[:last]
	}
	return err
}

// UnmarshalJSONFrom also reads the plain array of CycloneDX 1.4 and before.
func (t *tools) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	type plain tools
	if dec.PeekKind() == '[' {
		return t.Components.UnmarshalJSONFrom(dec)
	}
	return json.UnmarshalDecode(dec, (*plain)(t))
}

// UnmarshalJSONFrom also reads a bare name.
func (p *party) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	type plain party
	return objectOrText(dec, (*plain)(p), &p.Name)
}

// UnmarshalJSONFrom also reads a bare name.
func (l *licence) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	type plain licence
	return objectOrText(dec, (*plain)(l), &l.Name)
}

// UnmarshalJSONFrom also reads a bare name.
func (c *licenceChoice) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	type plain licenceChoice
	return objectOrText(dec, (*plain)(c), &c.Licence.Name)
}

func objectOrText(dec *jsontext.Decoder, object any, bare *text) error {
	if dec.PeekKind() == '{' {
		return json.UnmarshalDecode(dec, object)
	}
	return bare.UnmarshalJSONFrom(dec)
}
