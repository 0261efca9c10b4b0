package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"flag"
	"fmt"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"

	"github.com/paystate/paystate/scripts/internal/rig"
)

// The continuous backup is measured against a folder and, with -s3, against an S3 server that you have started, such as
// SeaweedFS. Its keys are AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, if it wants any. The bucket paystate-bench is made there.
var s3Endpoint = flag.String("s3", "", "also measure the backup against the S3 server at this `URL`")

const benchBucket = "paystate-bench"

var restoredEvents = regexp.MustCompile(`Restored ([\d,]+) event`)

func init() {
	measures = append(measures,
		measure{"lost-disk", "events that a lost disk costs at 1,000 deliveries a second", (*bench).lostDisk},
		measure{"backup-cost", "deliveries a second with the continuous backup and without, in turn", (*bench).backupCost})
}

// backupPlace gives the settings of a node whose backups go to a place of their own.
type backupPlace struct {
	name     string
	settings func() string
}

func backupPlaces(ctx context.Context) ([]backupPlace, error) {
	places := []backupPlace{{"folder", func() string { return rig.Sources + "backup: {dir: backups}" }}}
	if *s3Endpoint == "" {
		return places, nil
	}
	id, key := cmp.Or(os.Getenv("AWS_ACCESS_KEY_ID"), "bench"), cmp.Or(os.Getenv("AWS_SECRET_ACCESS_KEY"), "bench")
	endpoint, err := url.Parse(*s3Endpoint)
	if err != nil {
		return nil, err
	}
	client, err := minio.New(endpoint.Host, &minio.Options{Creds: credentials.NewStaticV4(id, key, ""), Secure: endpoint.Scheme == "https"})
	if err != nil {
		return nil, err
	}
	exists, err := client.BucketExists(ctx, benchBucket)
	if err == nil && !exists {
		err = client.MakeBucket(ctx, benchBucket, minio.MakeBucketOptions{})
	}
	return append(places, backupPlace{"S3", func() string {
		return rig.Sources + fmt.Sprintf("backup: {s3: {endpoint: %q, bucket: %s, prefix: %s, access_key_id: %q, secret_access_key: %q}}",
			*s3Endpoint, benchBucket, rand.Text(), id, key)
	}}), err
}

// lostDisk kills the node at the last 200, deletes its disk, and counts the events that the restore lacks.
// The rounds differ in length, so that the kill falls at different points between two segments.
func (b *bench) lostDisk(ctx context.Context) error {
	places, err := backupPlaces(ctx)
	if err != nil {
		return err
	}
	deliveries := workload{seed: 1, charges: max(1, b.charges/5)}.deliveries()
	for _, place := range places {
		var lost []int
		for round := range b.rounds {
			sent := deliveries[:max(1, len(deliveries)-round*steadyRate/b.rounds)]
			err := b.withNode(ctx, place.settings(), func(n *rig.Node) error {
				_, began, err := load{[]string{n.Listen}, connections, steadyRate}.sendAccepted(ctx, sent)
				n.Kill()
				rate := float64(len(sent)) / time.Since(began).Seconds()
				restored, restoreErr := restoreLatest(ctx, n)
				lost = append(lost, len(sent)-restored)
				fmt.Printf("  %s, round %d: %d of %d events lost, at %.0f a second\n", place.name, round+1, lost[round], len(sent), rate)
				return errors.Join(err, restoreErr)
			})
			if err != nil {
				return err
			}
		}
		fmt.Printf("  %s: median %d events lost, and at most %d\n", place.name, median(lost), slices.Max(lost))
	}
	return nil
}

func restoreLatest(ctx context.Context, n *rig.Node) (events int, err error) {
	if err := os.RemoveAll(n.DataDir()); err != nil {
		return 0, err
	}
	output, status, err := n.Run(ctx, "restore", "--latest")
	match := restoredEvents.FindStringSubmatch(output)
	if err != nil || status != 0 || match == nil {
		return 0, errors.Join(err, fmt.Errorf("the restore failed: %s", output))
	}
	return strconv.Atoi(strings.ReplaceAll(match[1], ",", ""))
}

// backupCost lets the two sides take turns at going first. The CPU time includes an S3 server's on the same machine.
func (b *bench) backupCost(ctx context.Context) error {
	places, err := backupPlaces(ctx)
	if err != nil {
		return err
	}
	w := b.usual()
	deliveries := w.deliveries()
	for _, place := range places {
		var without, with []speed
		var ratios []float64
		for round := range b.rounds {
			for side := range 2 {
				settings, speeds := rig.Sources, &without
				if (round+side)%2 == 1 {
					settings, speeds = place.settings(), &with
				}
				err := b.withNode(ctx, settings, func(n *rig.Node) error {
					s, err := feed(ctx, deliveries, n)
					*speeds = append(*speeds, s)
					return errors.Join(err, checkBooks(ctx, w.charges, n))
				})
				if err != nil {
					return err
				}
			}
			ratios = append(ratios, with[round].rate/without[round].rate)
			fmt.Printf("  %s, round %d: with %s, without %s\n", place.name, round+1, with[round], without[round])
		}
		fmt.Printf("  %s: median with %s, without %s: it costs %.1f%%\n", place.name, medianSpeed(with), medianSpeed(without), 100*(1-median(ratios)))
	}
	return nil
}
