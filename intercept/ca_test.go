package intercept

import (
	"bytes"
	"crypto/x509"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"testing"
	"time"
)

func trustedFor(t *testing.T, trusted, signer *authority, host string) bool {
	leaf, err := signer.leaf(host, time.Now())
	succeed(t, err)
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(trusted.certPEM())
	_, err = leaf.Leaf.Verify(x509.VerifyOptions{Roots: roots, DNSName: host})
	return err == nil
}

func TestTheCAIsWorthlessForOtherHosts(t *testing.T) {
	for _, c := range []struct {
		hosts []string
		want  map[string]bool
	}{
		{[]string{"API.a.test", "*.b.test:8443"}, map[string]bool{
			"api.a.test": true, "x.b.test": true, "a.test": false, "xapi.a.test": false, "10.0.0.1": false, "::1": false}},
		{[]string{"10.0.0.1", "::1"}, map[string]bool{"10.0.0.1": true, "::1": true, "10.0.0.2": false, "a.test": false}},
	} {
		ca, err := openCA("", c.hosts)
		succeed(t, err)
		for host, want := range c.want {
			if trustedFor(t, ca, ca, host) != want || ca.permits(host) != want {
				t.Errorf("a CA for %v: %s should be %v", c.hosts, host, want)
			}
		}
	}
}

func TestCallersAtOnceShareOneOwnerOnlyCA(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "ca")
	var loads sync.WaitGroup
	for range 8 {
		loads.Go(func() {
			ca, err := openCA(dir, []string{"a.test"})
			if file, _ := os.ReadFile(filepath.Join(dir, CAFile)); err != nil || !bytes.Equal(file, ca.certPEM()) {
				t.Errorf("the CA is not the file's: %v", err)
			}
		})
	}
	loads.Wait()
	info, err := os.Stat(filepath.Join(dir, keyFile))
	succeed(t, err)
	if runtime.GOOS != "windows" && info.Mode().Perm() != 0o600 {
		t.Errorf("the key's mode is %v", info.Mode())
	}
}

func TestTheCAIsMadeAgainOnlyForNewHostsOrAge(t *testing.T) {
	dir, now := t.TempDir(), time.Now()
	load := func(now time.Time, hosts ...string) *authority {
		ca, err := loadCA(dir, hosts, now)
		succeed(t, err)
		return ca
	}
	first := load(now, "a.test")
	succeed(t, os.Remove(filepath.Join(dir, CAFile)))
	load(now.Add(100*day), "x.a.test")
	if file, _ := os.ReadFile(filepath.Join(dir, CAFile)); !bytes.Equal(file, first.certPEM()) {
		t.Error("the certificate was not put back as it was")
	}
	wider := load(now, "a.test", "b.test")
	if !trustedFor(t, wider, wider, "b.test") || !trustedFor(t, first, wider, "a.test") {
		t.Error("the wider CA fails a new client, or one that is running")
	}
	if late := load(now.Add(caLifetime-day), "a.test"); bytes.Equal(late.cert.SubjectKeyId, first.cert.SubjectKeyId) {
		t.Error("an old CA kept its key")
	}
}

func TestADamagedKeyIsPutAsideAndNamed(t *testing.T) {
	path := filepath.Join(t.TempDir(), keyFile)
	succeed(t, os.WriteFile(path, []byte("damaged"), 0o600))
	_, err := openCA(filepath.Dir(path), nil)
	if text, _ := os.ReadFile(path + damagedSuffix); err != nil || string(text) != "damaged" {
		t.Fatalf("got %v, and the file holds %q", err, text)
	}
	wantText(t, diagnoseCA(filepath.Dir(path))[0].Message, path+damagedSuffix)
}

func TestLeavesAreCachedUntilTheyAge(t *testing.T) {
	ca, err := openCA("", []string{"a.test"})
	succeed(t, err)
	first, _ := ca.leaf("a.test", time.Now())
	soon, _ := ca.leaf("a.test", time.Now().Add(day))
	late, _ := ca.leaf("a.test", time.Now().Add(leafLifetime-time.Hour))
	if first == nil || soon != first || late == first {
		t.Errorf("leaves %p, %p, %p: want the first two alike", first, soon, late)
	}
}
