// Package bench measures the amp binary among real processes, each figure
// beside a baseline from the same run.
//
// The benchmarks are behind the build tag "bench" and need Linux. The script
// named run in this folder runs them in namespaces of their own.
// docs/performance.md has the method and the figures.
package bench
