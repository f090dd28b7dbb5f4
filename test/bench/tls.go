package main

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"time"
)

// startTLS has the applications speak HTTPS, if the health checks do. Signing with RSA would take them more than the core that they share.
func (f *fleet) startTLS() error {
	if !f.https {
		return nil
	}
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return err
	}
	template := &x509.Certificate{NotAfter: time.Now().Add(24 * time.Hour)}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return err
	}
	for _, c := range f.clusters {
		c.App.Stop()
		c.App.TLS = &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{certificate}, PrivateKey: key}}, SessionTicketsDisabled: true}
		if err := c.App.Start(); err != nil {
			return err
		}
	}
	return nil
}
