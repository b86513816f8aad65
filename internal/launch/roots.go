package launch

import (
	"crypto/sha256"
	"encoding/pem"
	"fmt"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/internal/plainfile"
	"github.com/agent-monitor-proxy/amp/internal/runs"
)

// maxRootsBytes is some twenty times the size of a system's bundle.
const maxRootsBytes = 4 << 20

// storeVariables each name a file that replaces the system's roots.
func storeVariables() []string {
	return []string{"SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"}
}

// extraVariables each name a file that adds to the system's roots. A program
// that no adapter knows may start any agent.
func (p *Plan) extraVariables() []string {
	names := []string{"NODE_EXTRA_CA_CERTS"}
	for _, a := range p.request.Adapters {
		if launcher, ok := a.(adapter.Launcher); ok {
			if name := launcher.LaunchInfo().CAVariable; name != "" && !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
	}
	return names
}

// userRoots lists the files of roots that the user has given the program.
func (p *Plan) userRoots() []string {
	var paths []string
	for _, name := range append(storeVariables(), p.extraVariables()...) {
		paths = append(paths, p.seen.Get(name))
	}
	for _, folder := range filepath.SplitList(p.seen.Get("SSL_CERT_DIR")) {
		hashed, _ := filepath.Glob(filepath.Join(folder, "*.[0-9]")) // OpenSSL looks at no others.
		paths = append(paths, hashed...)
	}
	var files []string
	for _, path := range paths {
		if !filepath.IsAbs(path) {
			path = filepath.Join(p.request.Dir, path)
		}
		if !slices.Contains(files, path) && certificatesIn(path) != nil {
			files = append(files, path)
		}
	}
	return files
}

// trustAmp points each variable at amp's CA and all that was trusted before.
// The agent's tools inherit the proxy, so they need the variables too.
func (p *Plan) trustAmp(s *Setup, run runs.Run) error {
	ours := certificatesIn(s.daemon.CAFile)
	if ours == nil {
		return fmt.Errorf("%s holds no certificate", s.daemon.CAFile)
	}
	extra := append(certificatesIn(run.CAFiles...), ours...)
	path, err := s.daemon.Runs.WriteFile(run.Tag, "extra.pem", extra)
	if err != nil {
		return err
	}
	for _, name := range p.extraVariables() {
		s.Env[name] = path
	}

	system := systemRoots()
	if path, err = s.daemon.Runs.WriteFile(run.Tag, "bundle.pem", append(system, extra...)); err != nil {
		return err
	}
	// No file has the roots of a macOS keychain, so one that would hide them is a last resort.
	mayReplace := system != nil && (runtime.GOOS != "darwin" || p.agent == "")
	for _, name := range storeVariables() {
		if mayReplace || p.seen.Get(name) != "" {
			s.Env[name] = path
		}
	}
	return nil
}

// systemRoots is nil where the system keeps no file of them, as on Windows.
func systemRoots() []byte {
	for _, path := range []string{
		"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem",
		"/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem", "/etc/ssl/cert.pem",
	} {
		if roots := certificatesIn(path); roots != nil {
			return roots
		}
	}
	return nil
}

// certificatesIn returns the certificates of files as PEM, each once, and no
// key that is kept beside them. Like the agents, it passes over a bad file.
func certificatesIn(paths ...string) (certificates []byte) {
	seen := map[[sha256.Size]byte]bool{}
	for _, path := range paths {
		text, _ := plainfile.Read(path, maxRootsBytes)
		for block, rest := pem.Decode(text); block != nil; block, rest = pem.Decode(rest) {
			if sum := sha256.Sum256(block.Bytes); strings.HasSuffix(block.Type, "CERTIFICATE") && !seen[sum] {
				seen[sum] = true
				certificates = append(certificates, pem.EncodeToMemory(block)...)
			}
		}
	}
	return certificates
}
