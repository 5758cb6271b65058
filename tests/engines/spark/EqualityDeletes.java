import java.io.IOException;
import java.util.List;
import java.util.Map;
import org.apache.iceberg.FileFormat;
import org.apache.iceberg.PartitionKey;
import org.apache.iceberg.PartitionSpec;
import org.apache.iceberg.RowDelta;
import org.apache.iceberg.Schema;
import org.apache.iceberg.SingleValueParser;
import org.apache.iceberg.Table;
import org.apache.iceberg.data.GenericAppenderFactory;
import org.apache.iceberg.data.GenericRecord;
import org.apache.iceberg.data.IdentityPartitionConverters;
import org.apache.iceberg.data.Record;
import org.apache.iceberg.deletes.EqualityDeleteWriter;
import org.apache.iceberg.io.OutputFileFactory;
import org.apache.iceberg.types.Types.NestedField;

/** Writes equality deletes with Iceberg's own writer, as Flink does. Spark's SQL writes none. */
public final class EqualityDeletes {
  /**
   * Commits a delete file for each row. A row has the columns of the key and those that the spec is partitioned by,
   * each in the JSON that the specification gives for a single value.
   */
  public static void commit(Table table, int specId, List<String> key, List<Map<String, String>> rows) throws IOException {
    PartitionSpec spec = table.specs().get(specId);
    Schema keySchema = table.schema().select(key);
    int[] keyIds = keySchema.columns().stream().mapToInt(NestedField::fieldId).toArray();
    GenericAppenderFactory writers = new GenericAppenderFactory(table.schema(), spec, keyIds, keySchema, null);
    OutputFileFactory files = OutputFileFactory.builderFor(table, 0, 0).format(FileFormat.PARQUET).build();
    RowDelta delta = table.newRowDelta();
    for (Map<String, String> row : rows) {
      Record values = GenericRecord.create(table.schema());
      row.forEach((name, json) -> values.setField(name, SingleValueParser.fromJson(table.schema().findType(name), json)));
      Record deleted = GenericRecord.create(keySchema);
      for (NestedField field : keySchema.columns()) {
        deleted.setField(field.name(), IdentityPartitionConverters.convertConstant(field.type(), values.getField(field.name())));
      }
      PartitionKey partition = new PartitionKey(spec, table.schema());
      partition.partition(values);
      var file = spec.isPartitioned() ? files.newOutputFile(spec, partition) : files.newOutputFile();
      EqualityDeleteWriter<Record> writer = writers.newEqDeleteWriter(file, FileFormat.PARQUET, partition);
      try (writer) {
        writer.write(deleted);
      }
      delta.addDeletes(writer.toDeleteFile());
    }
    delta.commit();
  }
}
