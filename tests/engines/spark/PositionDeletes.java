import java.io.IOException;
import org.apache.iceberg.FileFormat;
import org.apache.iceberg.PartitionKey;
import org.apache.iceberg.Table;
import org.apache.iceberg.data.GenericAppenderFactory;
import org.apache.iceberg.data.Record;
import org.apache.iceberg.deletes.PositionDelete;
import org.apache.iceberg.deletes.PositionDeleteWriter;
import org.apache.iceberg.io.OutputFileFactory;

/** Writes a position delete as a faulty writer does: under the current spec, whichever spec its data file has. */
public final class PositionDeletes {
  public static void commit(Table table, String dataFile, long position) throws IOException {
    PartitionKey nulls = new PartitionKey(table.spec(), table.schema());
    var file = OutputFileFactory.builderFor(table, 0, 0).format(FileFormat.PARQUET).build().newOutputFile(table.spec(), nulls);
    // Whole bounds of file_path are what ties it to its data file.
    var writers = new GenericAppenderFactory(table.schema(), table.spec()).set("write.metadata.metrics.default", "full");
    PositionDeleteWriter<Record> writer = writers.newPosDeleteWriter(file, FileFormat.PARQUET, nulls);
    try (writer) {
      writer.write(PositionDelete.<Record>create().set(dataFile, position));
    }
    table.newRowDelta().addDeletes(writer.toDeleteFile()).commit();
  }
}
