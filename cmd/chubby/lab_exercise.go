package main

import (
	"fmt"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/chubby/chubby/internal/teach/lab/exercise"
	"github.com/chubby/chubby/internal/teach/lab/score"
)

// studentSeedFlag adds --seed to cmd, and completes a rule as its first argument.
func studentSeedFlag(cmd *cobra.Command) *string {
	cmd.ValidArgsFunction = completeFirst(exercise.Rules())
	return cmd.Flags().String("seed", "", "the student's own `TEXT`, such as a name or a number")
}

func labExerciseCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "exercise RULE --seed TEXT",
		Short:   "Print a student's own exercise: a scenario to finish, so that it exposes a broken rule",
		Example: "  chubby lab exercise restart-wait --seed s1234567 > answer.sim",
		Args:    cobra.ExactArgs(1),
	}
	seed := studentSeedFlag(cmd)
	_ = cmd.MarkFlagRequired("seed") // the flag exists
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		e, err := exercise.New(args[0], *seed)
		if err != nil {
			return exitWith(exitUsage, err)
		}
		_, err = fmt.Fprint(cmd.OutOrStdout(), e.Sheet())
		return err
	}
	return cmd
}

func labMarkCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "mark RULE FILE... --seed TEXT",
		Short: "Mark answers to an exercise; exit with 1 if one is wrong",
		Example: "  chubby lab mark restart-wait answer.sim --seed s1234567\n" +
			"  chubby lab mark restart-wait handed-in/*.sim --seed-from-name --csv marks.csv",
		Args: cobra.MinimumNArgs(2),
	}
	book, seed := newGradebook(cmd), studentSeedFlag(cmd)
	fromName := cmd.Flags().Bool("seed-from-name", false, "take each student's seed from the file's name, as s1234567 from s1234567.sim")
	cmd.MarkFlagsMutuallyExclusive("seed", "seed-from-name")
	var seeds seedRange
	cmd.Flags().Var(&seeds, "seeds", "play these seeds of the simulator, in place of the five that the exercise names")
	cmd.Flag("seeds").DefValue = ""
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if !*fromName && !cmd.Flags().Changed("seed") {
			return usageErrorf(`required flag "seed" not set; for a whole class, use --seed-from-name`)
		}
		var runs exercise.Runs
		if cmd.Flags().Changed("seeds") {
			runs = exercise.Runs{First: seeds.first, Count: uint64(seeds.count())}
		}
		if runs.Count > exercise.MaxRuns {
			return usageErrorf("--seeds may have %d seeds at most", exercise.MaxRuns)
		}
		return book.fill(args[1:], func(file string) (score.Sheet, string, error) {
			student := *seed
			if *fromName {
				student = strings.TrimSuffix(filepath.Base(file), filepath.Ext(file))
			}
			e, err := exercise.New(args[0], student)
			if err != nil {
				return score.Sheet{}, "", exitWith(exitUsage, err)
			}
			sheet, feedback := markFile(cmd, e, file, runs)
			return sheet, feedback, cmd.Context().Err()
		})
	}
	return cmd
}

func markFile(cmd *cobra.Command, e *exercise.Exercise, file string, runs exercise.Runs) (sheet score.Sheet, feedback string) {
	answer, err := loadScenario(cmd, file)
	if err != nil {
		sheet = runs.Unmarked(file)
		sheet.Reject(score.Unreadable, err)
		return sheet, ""
	}
	sheet, feedback = e.Mark(cmd.Context(), answer, runs)
	return sheet, feedback + "\n"
}
