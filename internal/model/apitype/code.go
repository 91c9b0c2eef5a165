package apitype

// AddedCodeKey is the key under which the client adds code to a result of a Semgrep or SARIF report that has none.
const AddedCodeKey = "vaglioCode"

// AddedCode is a result's own lines, from the client's checkout.
type AddedCode struct {
	// Path is the file that was read. The lines are used only if the report's path comes to the same.
	Path  string `json:"path"`
	Lines string `json:"lines"`
}
