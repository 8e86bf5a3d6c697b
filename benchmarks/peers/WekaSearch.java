import java.io.BufferedReader;
import java.io.FileReader;
import java.io.InputStreamReader;
import java.lang.management.ManagementFactory;
import java.util.Arrays;
import java.util.concurrent.atomic.AtomicLong;
import weka.classifiers.bayes.BayesNet;
import weka.classifiers.bayes.net.search.local.HillClimber;
import weka.classifiers.bayes.net.search.local.K2;
import weka.classifiers.bayes.net.search.local.LocalScoreSearchAlgorithm;
import weka.classifiers.bayes.net.search.local.RepeatedHillClimber;
import weka.classifiers.bayes.net.search.local.Scoreable;
import weka.core.Instances;
import weka.core.SelectedTag;
import weka.core.Statistics;

/**
 * Runs the paper's learners in WEKA. Reads lines of "search score file.arff", and answers each with
 * "CPU seconds, stack samples, those in the cycle check, parent>child ...".
 */
public class WekaSearch {
  /** The BDeu of 2005, which today's WEKA lacks. */
  static double bdeu2005(int[] counts, int q, int r) {
    double prior = 1.0 / (q * r), score = 0;
    for (int j = 0; j < q; j++) {
      double row = 0;
      for (int k = 0; k < r; k++) {
        score += Statistics.lnGamma(prior + counts[j * r + k]);
        row += prior + counts[j * r + k];
      }
      score += Statistics.lnGamma(r) - Statistics.lnGamma(row);
    }
    return score;
  }

  static LocalScoreSearchAlgorithm search(String name, boolean old) {
    if (name.equals("k2")) {
      K2 k2 = new K2() {
        protected double calcScoreOfCounts(int[] n, int q, int r, Instances data) {
          return old ? bdeu2005(n, q, r) : super.calcScoreOfCounts(n, q, r, data);
        }
      };
      k2.setMaxNrOfParents(3);
      k2.setInitAsNaiveBayes(false);
      return k2;
    }
    HillClimber climber = name.equals("hill_climb")
        ? new HillClimber() {
          protected double calcScoreOfCounts(int[] n, int q, int r, Instances data) {
            return old ? bdeu2005(n, q, r) : super.calcScoreOfCounts(n, q, r, data);
          }
        }
        : new RepeatedHillClimber() {
          protected double calcScoreOfCounts(int[] n, int q, int r, Instances data) {
            return old ? bdeu2005(n, q, r) : super.calcScoreOfCounts(n, q, r, data);
          }
        };
    climber.setMaxNrOfParents(3);
    climber.setInitAsNaiveBayes(true);
    climber.setUseArcReversal(false);
    return climber;
  }

  public static void main(String[] arguments) throws Exception {
    AtomicLong samples = new AtomicLong(), inCycleCheck = new AtomicLong();
    Thread main = Thread.currentThread();
    new java.util.Timer(true).schedule(new java.util.TimerTask() {
      public void run() {
        String stack = Arrays.toString(main.getStackTrace());
        samples.incrementAndGet();
        if (stack.contains("addArcMakesSense")) inCycleCheck.incrementAndGet();
      }
    }, 0, 50);

    BufferedReader jobs = new BufferedReader(new InputStreamReader(System.in));
    for (String line; (line = jobs.readLine()) != null; ) {
      String[] job = line.split(" ", 3);
      Instances data = new Instances(new FileReader(job[2]));
      // WEKA's K2 puts the class first, so this gives it the order of the columns.
      data.setClassIndex(job[0].equals("k2") ? 0 : data.numAttributes() - 1);
      LocalScoreSearchAlgorithm search = search(job[0], job[1].equals("bdeu_2005"));
      int type = switch (job[1]) {
        case "bayes" -> Scoreable.BAYES;
        case "mdl" -> Scoreable.MDL;
        default -> Scoreable.BDeu;
      };
      search.setScoreType(new SelectedTag(type, LocalScoreSearchAlgorithm.TAGS_SCORE_TYPE));
      BayesNet net = new BayesNet();
      net.m_Instances = data;
      net.setSearchAlgorithm(search);

      samples.set(0);
      inCycleCheck.set(0);
      long started = ManagementFactory.getThreadMXBean().getCurrentThreadCpuTime();
      net.initStructure();
      net.buildStructure();
      long used = ManagementFactory.getThreadMXBean().getCurrentThreadCpuTime() - started;

      StringBuilder answer = new StringBuilder(used / 1e9 + " " + samples + " " + inCycleCheck);
      for (int child = 0; child < data.numAttributes(); child++) {
        for (int i = 0; i < net.getNrOfParents(child); i++) {
          answer.append(" ").append(net.getParent(child, i)).append(">").append(child);
        }
      }
      System.out.println(answer);
    }
  }
}
