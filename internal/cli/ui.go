package cli

import (
	"context"
	"net"

	"github.com/pkg/browser"
	"github.com/spf13/cobra"

	"github.com/loci/loci/internal/engine/auth"
	"github.com/loci/loci/internal/rest"
	"github.com/loci/loci/internal/web"
)

func (a *app) uiCommand() *cobra.Command {
	var noOpen bool
	cmd := &cobra.Command{
		Use:   "ui",
		Short: "Open a web page to see, question and correct what is remembered",
		Long: `Serve the local store's web page on a free loopback port until interrupted, and
open it in the browser. The link that is printed signs one browser in, once.`,
		Args: wantArgs(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error { return a.ui(cmd.Context(), !noOpen) },
	}
	cmd.Flags().BoolVar(&noOpen, "no-open", false, "only print the link")
	return cmd
}

func (a *app) ui(ctx context.Context, open bool) error {
	cfg, err := a.config()
	if err != nil {
		return err
	}
	opts, err := a.serverOptions(ctx, false)
	if err != nil {
		return err
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	defer listener.Close()

	secret := auth.NewSecret()
	opts.Fixed = []auth.Fixed{{Secret: secret, Key: auth.Key{ID: "ui", Tenant: cfg.Tenant}}}
	ticket := web.NewTicket(secret)
	mountPage(&opts, &web.Page{Ticket: ticket})
	link := ticket.Link(listener.Addr().String())
	if !a.json {
		a.printf("%s\n", link)
	} else if err := a.printJSON(map[string]string{"url": link}); err != nil {
		return err
	}
	if cfg.URL != "" {
		a.notef("This is the local store. The server in LOCI_URL has a page of its own, at its address.")
	}
	a.notef("This link signs in once. Press Ctrl+C to stop.")
	if open {
		browser.Stdout, browser.Stderr = nil, nil
		go func() { // some openers last as long as the browser
			if err := browser.OpenURL(link); err != nil {
				opts.Log.Warn("no browser opened: paste the link into one", "error", err)
			}
		}()
	}
	return runServer(ctx, opts, listener)
}

// mountPage adds the page to a server whose keys are settled.
func mountPage(opts *rest.Options, page *web.Page) {
	page.Keys, page.Log = auth.Keys{Store: opts.Engine.Store, Fixed: opts.Fixed}, opts.Log
	opts.Page, opts.Session = page, page.Session
}
