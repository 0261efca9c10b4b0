package main

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/paystate/paystate/cmd/paystate/internal/client"
	"github.com/paystate/paystate/cmd/paystate/internal/config"
	"github.com/paystate/paystate/cmd/paystate/internal/query"
	"github.com/paystate/paystate/cmd/paystate/internal/terminal"
	"github.com/paystate/paystate/ingest/providers"
	"github.com/paystate/paystate/ingest/sandbox"
	"github.com/paystate/paystate/ingest/sandbox/appstore"
)

const (
	// demoUser is a UUID, since the App Store carries no other kind of user id.
	demoUser = "7d0c1f3a-5b2e-4c8d-9a41-000000000007"
	// These are the plan "pro" on the web and in the App Store.
	demoWebPrice, demoAppProduct = "price_pro", "com.shop.app.pro.monthly"
)

// playCustomer follows one user, and after each step asks what a shop would ask.
func (d *demo) playCustomer(ctx context.Context) error {
	terminal.Line(d.out, "A user moves from the web to the App Store")
	var web sandbox.Subscription
	for _, step := range []struct {
		title string
		act   func() error
	}{
		{"subscribes on the web", func() (err error) {
			web, err = d.sandbox.Subscribe("stripe", sandbox.Plan{Price: demoWebPrice, Metadata: map[string]string{"user_id": demoUser}})
			return err
		}},
		{"buys in the App Store", func() error {
			_, err := d.sandbox.AppStores.Buy(ctx, "apple", appstore.Order{Product: demoAppProduct, User: demoUser})
			return err
		}},
		{"cancels on the web", func() error {
			_, err := d.sandbox.ChangeSubscription("stripe", web.ID, sandbox.Cancel)
			return err
		}},
	} {
		err := step.act()
		if err == nil {
			err = d.reportCustomer(ctx, step.title)
		}
		if err != nil {
			return fmt.Errorf("demo: the user %s: %w", step.title, err)
		}
	}
	return nil
}

// demoAppStore gives a source that trusts the sandbox's App Store, whose keys it makes in dir.
func demoAppStore(dir, sandboxURL string) (config.Source, error) {
	if err := appstore.WriteKeys(dir, sandboxURL); err != nil {
		return config.Source{}, err
	}
	c, err := config.Load(filepath.Join(dir, appstore.ConfigFile), providers.All())
	if err != nil {
		return config.Source{}, err
	}
	return c.Sources["apple"], nil
}

func (d *demo) reportCustomer(ctx context.Context, step string) error {
	if _, err := d.sandbox.Drain(ctx); err != nil {
		return err
	}
	if err := d.node.Projector.CatchUp(ctx); err != nil {
		return err
	}
	customer, err := client.Get[query.Customer](ctx, d.api, client.Path("v1", "customers", demoUser), nil)
	if err != nil {
		return err
	}
	access := "no plan"
	if len(customer.Plans) > 0 {
		var sources []string
		for _, e := range customer.Access.Entitlements {
			sources = append(sources, e.Source)
		}
		access = "the plan " + strings.Join(customer.Plans, " and ") + " through " + strings.Join(sources, " and ")
	}
	terminal.Line(d.out, "  %-24s %s, with %s", step, customer.Status, access)
	return nil
}
