package certificate

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func pairFor(t *testing.T, name string) (cert, key string) {
	public, private, _ := ed25519.GenerateKey(nil)
	template := &x509.Certificate{DNSNames: []string{name}, NotAfter: time.Now().Add(time.Hour)}
	der, certErr := x509.CreateCertificate(rand.Reader, template, template, public, private)
	keyDER, keyErr := x509.MarshalPKCS8PrivateKey(private)
	if err := errors.Join(certErr, keyErr); err != nil {
		t.Fatal(err)
	}
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})), string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER}))
}

func TestARenewalIsServedOnceBothFilesAreWhole(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		certFile, keyFile := filepath.Join(t.TempDir(), "cert"), filepath.Join(t.TempDir(), "key")
		save := func(file, text string) {
			if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
				t.Fatal(err)
			}
			time.Sleep(rereadAfter)
		}
		if _, err := Load(certFile, keyFile); err == nil || !strings.Contains(err.Error(), "server.tls.certFile") {
			t.Errorf("with no files: %v", err)
		}
		cert, key := pairFor(t, "old.example")
		save(certFile, cert)
		save(keyFile, key)
		source, err := Load(certFile, keyFile)
		if err != nil {
			t.Fatal(err)
		}
		serves := func(want string, faulty bool) {
			t.Helper()
			served, _ := source.ServerConfig().GetCertificate(&tls.ClientHelloInfo{})
			if _, fault := source.Status(); served.Leaf.DNSNames[0] != want || (fault != nil) != faulty {
				t.Errorf("serves %v with fault %v, want %s", served.Leaf.DNSNames, fault, want)
			}
		}
		cert, key = pairFor(t, "new.example")
		save(certFile, "\ufeff"+strings.ReplaceAll(cert, "\n", "\r\n"))
		serves("old.example", true)
		save(keyFile, "\ufeff\n"+strings.TrimSpace(key))
		serves("new.example", false)
	})
}

func TestABrowserIsSentToANameOfTheCertificate(t *testing.T) {
	for name, want := range map[string]string{"amp.example": "amp.example", "localhost": "localhost", "*.example": "127.0.0.1"} {
		cert, key := pairFor(t, name)
		pair, err := tls.X509KeyPair([]byte(cert), []byte(key))
		if err != nil {
			t.Fatal(err)
		}
		listener := httptest.NewUnstartedServer(nil)
		listener.TLS = &tls.Config{Certificates: []tls.Certificate{pair}}
		listener.StartTLS()
		t.Cleanup(listener.Close)
		addr := listener.Listener.Addr().String()
		if got, err := NamedAddr(t.Context(), addr); err != nil || got != strings.Replace(addr, "127.0.0.1", want, 1) {
			t.Errorf("with a certificate for %s: got %q, %v; want the host %s", name, got, err, want)
		}
	}
}
