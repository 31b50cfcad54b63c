package main

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"net"
	"net/http"
	"time"

	"github.com/spf13/cobra"
)

func getCommand() *cobra.Command {
	var via, onBehalfOf, trusted string
	var headers map[string]string
	cmd := &cobra.Command{
		Use:   "get URL",
		Short: "Print one response, with its headers",
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx, cancel := context.WithTimeout(cmd.Context(), 30*time.Second)
			defer cancel()
			request, err := http.NewRequestWithContext(ctx, http.MethodGet, args[0], nil)
			if err != nil {
				return err
			}
			for name, value := range headers {
				request.Header.Set(name, value)
			}
			roots := x509.NewCertPool()
			roots.AppendCertsFromPEM([]byte(trusted))
			transport := &http.Transport{
				TLSClientConfig:   &tls.Config{RootCAs: roots},
				ForceAttemptHTTP2: true,
				DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
					conn, err := (&net.Dialer{Timeout: 3 * time.Second}).DialContext(ctx, network, cmp.Or(via, address))
					if err == nil && onBehalfOf != "" {
						_, err = fmt.Fprintf(conn, "PROXY TCP4 %s 192.0.2.1 40000 6081\r\n", onBehalfOf)
					}
					return conn, err
				},
			}
			response, err := transport.RoundTrip(request)
			if err != nil {
				return err
			}
			defer response.Body.Close()
			return printResponse(cmd.OutOrStdout(), response)
		},
	}
	cmd.Flags().StringVar(&via, "via", "", "connect to this `HOST:PORT` in place of the URL's")
	cmd.Flags().StringVar(&onBehalfOf, "on-behalf-of", "", "act as a load balancer, and name this client by the PROXY protocol")
	cmd.Flags().StringVar(&trusted, "trust", "", "the `PEM` certificates to trust")
	cmd.Flags().StringToStringVar(&headers, "header", nil, "send this `NAME=VALUE`")
	return cmd
}

func printResponse(out io.Writer, response *http.Response) error {
	fmt.Fprintf(out, "%s %s\r\n", response.Proto, response.Status)
	if err := response.Header.Write(out); err != nil {
		return err
	}
	fmt.Fprint(out, "\r\n")
	_, err := io.Copy(out, response.Body)
	return err
}
