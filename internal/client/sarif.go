package client

import (
	"cmp"
	"context"
	"io"
	"net/url"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"vaglio/internal/model/apitype"
)

// WriteSARIF writes the findings that match as one SARIF log, with a run for each selected scan and scanner.
func (c *Client) WriteSARIF(ctx context.Context, w io.Writer, from []Selection, filter url.Values) error {
	if len(from) == 1 && from[0].Scanners == nil {
		return c.download(ctx, exportPath(from[0], "sarif", filter), apitype.SARIF, func(body io.Reader) error { return CopyJSON(w, body) })
	}
	merged, writer := io.Pipe()
	defer merged.Close()
	go func() { _ = writer.CloseWithError(c.mergeSARIF(ctx, jsontext.NewEncoder(writer), from, filter)) }()
	return CopyJSON(w, merged)
}

const sarifSchema = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"

func (c *Client) mergeSARIF(ctx context.Context, out *jsontext.Encoder, from []Selection, filter url.Values) error {
	err := writeTokens(out, jsontext.BeginObject, jsontext.String("$schema"), jsontext.String(sarifSchema),
		jsontext.String("version"), jsontext.String("2.1.0"), jsontext.String("runs"), jsontext.BeginArray)
	for _, selection := range from {
		if err != nil {
			return err
		}
		err = c.download(ctx, exportPath(selection, "sarif", filter), apitype.SARIF, func(body io.Reader) error {
			in := walker{Decoder: jsontext.NewDecoder(body)}
			return in.members(func(key string) error {
				if key != "runs" {
					return in.SkipValue()
				}
				return in.elements(func() error { return copyRun(out, &in, selection.Scanners) })
			})
		})
	}
	if err != nil {
		return err
	}
	return writeTokens(out, jsontext.EndArray, jsontext.EndObject)
}

// copyRun copies a run if it is by one of the scanners. The others' runs are empty, and would pass for clean ones.
// The server begins each run with its tool.
func copyRun(out *jsontext.Encoder, in *walker, scanners []string) error {
	copying := false
	copyValue := func() error {
		value, err := in.ReadValue()
		if err != nil {
			return err
		}
		return out.WriteValue(value)
	}
	err := in.members(func(key string) error {
		switch {
		case key == "tool":
			var tool struct {
				Driver sarifComponent `json:"driver"`
			}
			value, err := in.ReadValue()
			if err := cmp.Or(err, json.Unmarshal(value, &tool)); err != nil {
				return err
			}
			if copying = slices.Contains(scanners, tool.Driver.Name); !copying {
				return nil
			}
			return cmp.Or(writeTokens(out, jsontext.BeginObject, jsontext.String(key)), out.WriteValue(value))
		case !copying:
			return in.SkipValue()
		case key == "results":
			return cmp.Or(writeTokens(out, jsontext.String(key), jsontext.BeginArray), in.elements(copyValue), out.WriteToken(jsontext.EndArray))
		}
		return cmp.Or(out.WriteToken(jsontext.String(key)), copyValue())
	})
	if err != nil || !copying {
		return err
	}
	return out.WriteToken(jsontext.EndObject)
}

func writeTokens(out *jsontext.Encoder, tokens ...jsontext.Token) error {
	for _, token := range tokens {
		if err := out.WriteToken(token); err != nil {
			return err
		}
	}
	return nil
}
