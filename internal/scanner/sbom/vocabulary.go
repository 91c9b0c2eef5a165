package sbom

import "strings"

// vocabulary is a closed list of values, separated by white space.
type vocabulary []string

// find returns the value in its proper spelling, or nothing.
func (v vocabulary) find(value text) text {
	for _, known := range v {
		if len(known) == len(value) && strings.EqualFold(known, string(value)) {
			return text(known)
		}
	}
	return ""
}

// The values that CycloneDX 1.6 allows.
var (
	componentTypes = vocabulary(strings.Fields(`library application framework container platform operating-system
		device device-driver firmware file machine-learning-model data cryptographic-asset`))
	scopes         = vocabulary{"required", "optional", "excluded"}
	hashAlgorithms = vocabulary(strings.Fields(`MD5 SHA-1 SHA-256 SHA-384 SHA-512 SHA3-256 SHA3-384 SHA3-512
		BLAKE2b-256 BLAKE2b-384 BLAKE2b-512 BLAKE3`))
	// Rarer types of reference become "other".
	referenceTypes = vocabulary(strings.Fields(`vcs issue-tracker website advisories bom mailing-list social chat
		documentation support source-distribution distribution distribution-intake license build-meta build-system
		release-notes security-contact model-card attestation`))
)

// licenceIDs are the common SPDX ids that every edition of the schema knows. A validator refuses
// an id newer than its own list, so all others are published as names, which it never refuses.
var licenceIDs = vocabulary(strings.Fields(`MIT ISC Apache-2.0 BSD-2-Clause BSD-3-Clause 0BSD AFL-2.1 AFL-3.0
	AGPL-3.0 AGPL-3.0-only AGPL-3.0-or-later Apache-1.1 Artistic-1.0 Artistic-1.0-Perl Artistic-2.0 BlueOak-1.0.0
	BSD-1-Clause BSD-2-Clause-Patent BSD-3-Clause-Clear BSD-4-Clause BSL-1.0 BUSL-1.1 CC-BY-3.0 CC-BY-4.0
	CC-BY-NC-4.0 CC-BY-SA-3.0 CC-BY-SA-4.0 CC0-1.0 CDDL-1.0 CDDL-1.1 CPL-1.0 curl Elastic-2.0 EPL-1.0 EPL-2.0
	EUPL-1.1 EUPL-1.2 GFDL-1.3-only GFDL-1.3-or-later GPL-1.0-only GPL-1.0-or-later GPL-2.0 GPL-2.0-only
	GPL-2.0-or-later GPL-3.0 GPL-3.0-only GPL-3.0-or-later HPND ICU JSON LGPL-2.0 LGPL-2.0-only LGPL-2.0-or-later
	LGPL-2.1 LGPL-2.1-only LGPL-2.1-or-later LGPL-3.0 LGPL-3.0-only LGPL-3.0-or-later MIT-0 MPL-1.1 MPL-2.0
	MS-PL MS-RL NCSA OFL-1.1 OpenSSL OSL-3.0 PHP-3.01 PostgreSQL PSF-2.0 Python-2.0 Ruby SSPL-1.0
	Unicode-DFS-2016 Unlicense UPL-1.0 W3C WTFPL X11 Zlib ZPL-2.1`))

var (
	purlQualifiers = vocabulary(strings.Fields(`arch distro distro_name epoch upstream os os_version platform type classifier ext
		build channel subdir tag rpmmod goos goarch checksum file_name repository_url download_url vcs_url package-id`))
	propertyNamespaces = []string{"syft:", "aquasecurity:trivy:", "cdx:", placePrefix}
	sensitiveWords     = strings.Fields(`passw pwd secret token credential key authoriz :auth: _auth cookie :env label flags`)
)
