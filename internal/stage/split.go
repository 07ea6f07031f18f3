package stage

// This file cuts large directories, such as a whole new .pc, into jobs that can run in parallel.

import "strings"

// smallJob is the number of entries that is not worth cutting further.
const smallJob = 16

// splitBuilds returns the directories to make first, in order, and the independent jobs below them.
func splitBuilds(jobs [][]build) (trunks []build, branches [][]build) {
	for len(jobs) > 0 {
		job := jobs[0]
		if jobs = jobs[1:]; len(job) <= smallJob {
			branches = append(branches, job)
			continue
		}
		trunks = append(trunks, job[0])
		for rest := job[1:]; len(rest) > 0; {
			end := 1
			for inside := rest[0].slot + "/"; end < len(rest) && strings.HasPrefix(rest[end].slot, inside); {
				end++
			}
			jobs, rest = append(jobs, rest[:end]), rest[end:]
		}
	}
	return trunks, branches
}
