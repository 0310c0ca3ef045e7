import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.DoubleBuffer;
import weka.classifiers.Classifier;
import weka.classifiers.meta.Bagging;
import weka.classifiers.trees.M5P;
import weka.core.Attribute;
import weka.core.FastVector;
import weka.core.Instance;
import weka.core.Instances;

/**
 * Times Weka 3.6's M5P. Arguments: training rows, test rows, columns, bags, seed.
 *
 * <p>Reads the rows as little-endian doubles, the target last in each. Prints the seconds to fit and
 * predict, and then the predictions.
 */
public class M5Driver {
    /** Rows in the fits that let the JIT compiler finish before the clock starts. */
    static final int WARM_UP_ROWS = 1500;

    public static void main(String[] args) throws Exception {
        int[] numbers = java.util.Arrays.stream(args).mapToInt(Integer::parseInt).toArray();
        DoubleBuffer values = input();
        Instances train = read(values, numbers[0], numbers[2]);
        Instances test = read(values, numbers[1], numbers[2]);
        Instances few = new Instances(train, 0, Math.min(WARM_UP_ROWS, train.numInstances()));
        for (int round = 0; round < 2; round++) {
            fitAndPredict(new M5P(), few, test);
        }

        Classifier model = numbers[3] > 1 ? bagged(numbers[3], numbers[4]) : new M5P();
        long start = System.nanoTime();
        double[] predicted = fitAndPredict(model, train, test);
        System.out.println((System.nanoTime() - start) / 1e9);
        for (double value : predicted) {
            System.out.println(value);
        }
    }

    static DoubleBuffer input() throws IOException {
        return ByteBuffer.wrap(System.in.readAllBytes()).order(ByteOrder.LITTLE_ENDIAN).asDoubleBuffer();
    }

    static Instances read(DoubleBuffer values, int rows, int columns) {
        FastVector attributes = new FastVector();
        for (int column = 0; column < columns; column++) {
            attributes.addElement(new Attribute("x" + column));
        }
        Instances table = new Instances("rows", attributes, rows);
        table.setClassIndex(columns - 1);
        for (int row = 0; row < rows; row++) {
            double[] cells = new double[columns];
            values.get(cells);
            table.add(new Instance(1, cells));
        }
        return table;
    }

    static Classifier bagged(int bags, int seed) {
        Bagging bagging = new Bagging();
        bagging.setClassifier(new M5P());
        bagging.setNumIterations(bags);
        bagging.setSeed(seed);
        return bagging;
    }

    static double[] fitAndPredict(Classifier model, Instances train, Instances test) throws Exception {
        model.buildClassifier(train);
        double[] predicted = new double[test.numInstances()];
        for (int row = 0; row < predicted.length; row++) {
            predicted[row] = model.classifyInstance(test.instance(row));
        }
        return predicted;
    }
}
