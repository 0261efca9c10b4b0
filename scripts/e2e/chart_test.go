package e2e

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/johannesboyne/gofakes3"
	"github.com/johannesboyne/gofakes3/backend/s3mem"

	"github.com/paystate/paystate/internal/assert"
	"github.com/paystate/paystate/scripts/internal/rig"
)

func startS3(t *testing.T) (endpoint string) {
	t.Helper()
	backend := s3mem.New()
	assert.NoError(t, backend.CreateBucket("shop-backups"))
	server := httptest.NewServer(gofakes3.New(backend).Server())
	t.Cleanup(server.Close)
	return server.URL
}

// pod is a node that runs as the chart says, with its volumes in a temporary directory and its ports on loopback.
type pod struct {
	*rig.Node
	replacements []string
	files        map[string]string
	container    podContainer
}

func newPod(t *testing.T, name string, replacements ...string) *pod {
	t.Helper()
	n := &rig.Node{Name: name, Dir: t.TempDir(), Listen: rig.FreeAddress(), Admin: rig.FreeAddress(), Token: "admin_secret"}
	n.LogFile = filepath.Join(t.TempDir(), "log")
	logOnFailure(t, name, &n.Process)
	return &pod{
		Node: n,
		replacements: append([]string{
			"0.0.0.0:8080", n.Listen, "0.0.0.0:8081", n.Admin, "/var/lib/paystate", n.DataDir(), "/etc/paystate", n.Dir,
		}, replacements...),
		files: map[string]string{
			"admin-token": n.Token, "metrics-token": "metrics_secret", "krokopay-secret": rig.Secret,
			"s3-key-id": "id", "s3-secret": "s3_secret", "nats-password": natsPassword,
		},
	}
}

// natsPassword begins with a digit, as most that openssl rand -hex gives do.
const natsPassword = "7e3b_secret"

func (p *pod) apply(t *testing.T, r release, kind, name string) {
	t.Helper()
	maps.Copy(p.files, r.find(t, "ConfigMap", "pay").Data)
	project(t, p.Dir, p.files)
	p.container = r.find(t, kind, name).container()
	p.Command = append([]string{binaries.Paystate}, p.container.Args...)
	p.Env = p.container.environment(map[string]string{"POD_NAME": p.Name})
}

func awaitProbes(t *testing.T, process *rig.Process, address string, c podContainer) {
	t.Helper()
	for _, p := range []probe{c.Startup, c.Liveness, c.Readiness} {
		eventually(t, p.Get.Path+" passes", func() bool {
			assert.Equal(t, "the process is running", process.Running(), true)
			status, _, _ := rig.Request(t.Context(), http.MethodGet, "http://"+address+p.Get.Path, http.Header{}, nil)
			return status == http.StatusOK
		})
	}
}

func (p *pod) start(t *testing.T) {
	t.Helper()
	assert.NoError(t, p.Launch())
	awaitProbes(t, &p.Process, p.Admin, p.container)
}

func scrape(t *testing.T, n *rig.Node, token string) string {
	t.Helper()
	header := http.Header{"Authorization": {"Bearer " + token}}
	status, text, err := rig.Request(t.Context(), http.MethodGet, "http://"+n.Admin+"/metrics", header, nil)
	assert.NoError(t, err)
	assert.Equal(t, "the status of a scrape", status, http.StatusOK)
	return string(text)
}

type listedBackup struct {
	Address string
	Events  int
}

func listBackups(t *testing.T, n *rig.Node) []listedBackup {
	t.Helper()
	var listed struct{ Data []listedBackup }
	assert.NoError(t, json.Unmarshal([]byte(run(t, n, 0, "backups", "--json")), &listed))
	return listed.Data
}

// rotating is a provider that sends all the time, and signs with whichever secret it was given last.
type rotating struct {
	secret            atomic.Pointer[string]
	answered, refused atomic.Int64
	stopping          atomic.Bool
	senders           sync.WaitGroup
	mu                sync.Mutex
	stored            []string
}

func startRotating(t *testing.T, n *rig.Node) *rotating {
	r := &rotating{}
	r.secret.Store(new(rig.Secret))
	for sender := range 4 {
		r.senders.Go(func() {
			for i := 0; !r.stopping.Load() && i < 20_000; i++ {
				id := fmt.Sprintf("ch_%d_%d", sender, i)
				if status, _ := n.PostSigned(t.Context(), "krokopay", *r.secret.Load(), paid(id)); status != http.StatusOK {
					r.refused.Add(1)
					continue
				}
				r.mu.Lock()
				r.stored = append(r.stored, id)
				r.mu.Unlock()
				r.answered.Add(1)
			}
		})
	}
	t.Cleanup(r.stop)
	return r
}

func (r *rotating) stop() {
	r.stopping.Store(true)
	r.senders.Wait()
}

func (r *rotating) awaitMore(t *testing.T) {
	t.Helper()
	goal := r.answered.Load() + 50
	eventually(t, "more deliveries are answered", func() bool { return r.answered.Load() >= goal })
}

func TestTheChartsNodeRotatesASecretAndComesBackFromS3(t *testing.T) {
	t.Parallel()
	p := newPod(t, "pay-0", "https://s3.example", startS3(t))
	often := []string{"config.backup.every=1s", "config.backup.keep=2"}
	installed := render(t, "single", p.replacements, often...)
	p.apply(t, installed, "StatefulSet", "pay")
	p.start(t)
	provider := startRotating(t, p.Node)
	provider.awaitMore(t)
	reloaded := func(times int) {
		eventually(t, "the swap is noticed", func() bool { return strings.Count(p.Log(), "configuration reloaded") >= times })
	}

	// The next secret joins the old one, the provider changes over, and the old one's file is replaced.
	p.files["krokopay-next"] = "next_secret\n"
	both := render(t, "single", p.replacements, append(often, "config.sources.krokopay.secrets[0]=${file:krokopay-secret}",
		"config.sources.krokopay.secrets[1]=${file:krokopay-next}")...)
	assert.Equal(t, "the pod's template, which restarts it if it changes",
		both.find(t, "StatefulSet", "pay").Spec.Template, installed.find(t, "StatefulSet", "pay").Spec.Template)
	maps.Copy(p.files, both.find(t, "ConfigMap", "pay").Data)
	project(t, p.Dir, p.files)
	reloaded(1)
	provider.secret.Store(new("next_secret"))
	provider.awaitMore(t)
	p.files["krokopay-secret"] = "unused_secret"
	project(t, p.Dir, p.files)
	reloaded(2)
	status, _ := p.Post(t.Context(), "krokopay", paid("under_the_old_secret"))
	assert.Equal(t, "the answer to the old secret", status, http.StatusBadRequest)
	provider.awaitMore(t)
	provider.stop()
	assert.Equal(t, "deliveries refused", provider.refused.Load(), 0)

	assert.NoError(t, p.Settle(t.Context()))
	books := balances(t, p.Node)
	eventually(t, "scheduled backups have every delivery, and are pruned", func() bool {
		backups := listBackups(t, p.Node)
		return len(backups) == 2 && backups[1].Events == len(provider.stored)
	})
	expectText(t, run(t, p.Node, 0, "status"), "Backup", "s3://shop-backups/paystate/paystate-")
	expectText(t, scrape(t, p.Node, "metrics_secret"), `paystate_job_last_success_timestamp_seconds{kind="backup",source=""} 1.`)

	p.Kill()
	assert.NoError(t, os.RemoveAll(p.DataDir()))
	restoring := render(t, "single", p.replacements, "restore=--latest")
	assert.Equal(t, "nodes during a restore", restoring.find(t, "StatefulSet", "pay").Spec.Replicas, 0)
	p.apply(t, restoring, "Job", "pay-restore-1")
	expectText(t, run(t, p.Node, 0, p.container.Args...), fmt.Sprintf("Restored %d events", len(provider.stored)))

	mendFromS3 := "command={mend,--from," + listBackups(t, p.Node)[0].Address + "}"
	mending := render(t, "single", p.replacements, mendFromS3)
	assert.Equal(t, "nodes during a command", mending.find(t, "StatefulSet", "pay").Spec.Replicas, 0)
	p.apply(t, mending, "Job", "pay-command-1")
	block := filesHolding(t, filepath.Join(p.DataDir(), filepath.Dir(eventsFile)), "evt_ch_0_4_")[0]
	editFile(t, block, flipAfter(6, "evt_ch_0_4_", `"amount":`))
	expectText(t, run(t, p.Node, 0, p.container.Args...), "put back from the backup: 1")
	assert.NoError(t, os.RemoveAll(filepath.Join(p.DataDir(), "nats", "damaged")))
	for mode, set := range map[string]string{"single": "restore=--latest", "cluster": "restore="} {
		values := chart + "/ci/" + mode + "-values.yaml"
		_, complaint, _ := tool(t, "helm", "template", "pay", chart, "--values", values, "--set", "command={convert}", "--set", set)
		expectText(t, complaint, "command needs mode: single, and no restore")
	}

	p.apply(t, installed, "StatefulSet", "pay")
	p.start(t)
	expectBookedOnce(t, p.Node, provider.stored)
	assert.Equal(t, "the books", balances(t, p.Node), books)
	expectText(t, run(t, p.Node, 0, "jobs", "run", "verify"), "all agree")
	expectText(t, run(t, p.Node, 0, "verify"), "agree")
	assert.Equal(t, "the log holds a secret", strings.Contains(p.Log(), "_secret"), false)
}

func TestTheChartsClusterSyncsAndRunsAJobOnce(t *testing.T) {
	t.Parallel()
	var names []string
	servers := newCluster(t, 3, 0, "").Servers
	for i, s := range servers {
		host := fmt.Sprintf("pay-nats-%d.pay-nats", i)
		names = append(names, host+":4222", s.Listen, host+":6222", s.Route, host+":8222", s.Monitor)
	}
	var container podContainer
	for i, s := range servers {
		r := render(t, "cluster", append([]string{
			"0.0.0.0:4222", s.Listen, "0.0.0.0:6222", s.Route, "0.0.0.0:8222", s.Monitor, "/var/lib/nats", s.StoreDir(), "/etc/nats", s.Dir,
		}, names...))
		container = r.find(t, "StatefulSet", "pay-nats").container()
		assert.NoError(t, os.WriteFile(filepath.Join(s.Dir, "nats.conf"), []byte(r.find(t, "ConfigMap", "pay-nats").Data["nats.conf"]), 0o600))
		s.Command = append([]string{binaries.NATS}, container.Args...)
		s.Env = container.environment(map[string]string{"POD_NAME": fmt.Sprint("pay-nats-", i), "PASSWORD": natsPassword})
		logOnFailure(t, s.Name, &s.Process)
		assert.NoError(t, s.Launch())
	}
	for _, s := range servers {
		awaitProbes(t, &s.Process, s.Monitor, container)
	}
	pods := []*pod{newPod(t, "pay-0", names...), newPod(t, "pay-1", names...)}
	for _, p := range pods {
		p.apply(t, render(t, "cluster", p.replacements), "StatefulSet", "pay")
		p.start(t)
	}
	deliver(t, pods[0].Node, paid("ch_1"))
	for _, p := range pods {
		eventually(t, "syncing is confirmed, and the job's success is known", func() bool {
			text, _, _ := p.Run(t.Context(), "status")
			return strings.Contains(text, "3 replicas, sync confirmed: yes") && strings.Contains(text, "all agree")
		})
	}
	expectText(t, run(t, pods[1].Node, 0, "jobs", "run", "verify"), "all agree on 1 event")
	assert.Equal(t, "runs, one scheduled and one asked for", list[struct{ Runs int }](t, pods[0].Node, "/v1/jobs")[0].Runs, 2)
}

func TestTheChartLintsAndItsServicesFindTheirPods(t *testing.T) {
	t.Parallel()
	for _, mode := range []string{"single", "cluster"} {
		mustTool(t, "helm", "lint", "--strict", chart, "--values", chart+"/ci/"+mode+"-values.yaml")
		r := render(t, mode, nil)
		for _, name := range []string{"pay-webhooks", "pay-admin"} {
			var selector map[string]string
			service := r.find(t, "Service", name)
			assert.NoError(t, service.Spec.Selector.Decode(&selector))
			assert.Equal(t, name+"'s selector", selector, r.find(t, "StatefulSet", "pay").Spec.Template.Metadata.Labels)
		}
		r.find(t, "PodDisruptionBudget", "pay")
		assert.Equal(t, "the rules", r.find(t, "PrometheusRule", "pay").Spec.Groups, alertRules(t))
	}
	for set, cause := range map[string]string{
		"image=": "image is empty", "mode=clustre": "mode", "replica=2": "replica",
		"config.nats.url=nats://a": "needs mode: cluster", "config.backup.dir=b": "use config.backup.s3",
		"config.accounting.accounts.sales=4000": "accounts.sales is a number", "config.sources.krokopay.secrets[0]=123": "Put it in quotes",
	} {
		_, complaint, _ := tool(t, "helm", "template", "pay", chart, "--values", chart+"/ci/single-values.yaml", "--set", set)
		expectText(t, complaint, "Error", cause)
	}
}

func TestTheChartGrowsClaimsAndLeavesTheirTemplatesAlone(t *testing.T) {
	t.Parallel()
	before, after := render(t, "cluster", nil), render(t, "cluster", nil, "storage.size=70Gi", "nats.storageGi=200")
	for name, size := range map[string]string{"pay": "70Gi", "pay-nats": "200Gi"} {
		assert.Equal(t, "the claim templates of "+name+", which Kubernetes never lets change",
			after.find(t, "StatefulSet", name).Spec.Claims, before.find(t, "StatefulSet", name).Spec.Claims)
		for i := range 3 {
			claim := after.find(t, "PersistentVolumeClaim", fmt.Sprintf("data-%s-%d", name, i))
			assert.Equal(t, "the size of "+claim.Metadata.Name, claim.Spec.Resources.Requests.Storage, size)
		}
	}
}
