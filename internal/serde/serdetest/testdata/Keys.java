import java.util.HexFormat;
import java.util.UUID;
import org.apache.kafka.common.serialization.*;
import org.apache.kafka.common.utils.Bytes;
import org.apache.kafka.streams.kstream.*;
import org.apache.kafka.streams.kstream.internals.SessionWindow;
import org.apache.kafka.streams.kstream.internals.TimeWindow;
import org.apache.kafka.streams.state.internals.WindowKeySchema;

/** Prints what Kafka's own serializers write, for make.py. */
public class Keys {
    public static void main(String[] args) {
        long start = 1767225600000L, end = start + 90_500;
        print("int", new IntegerSerializer().serialize("t", -42));
        print("long", new LongSerializer().serialize("t", start));
        print("double", new DoubleSerializer().serialize("t", 40.5));
        print("uuid-text", new UUIDSerializer().serialize("t", UUID.fromString("3f2a9c10-7b1e-4c55-9a0d-5e6f70819203")));
        var minute = new TimeWindow(start, start + 60_000);
        print("time-window", new TimeWindowedSerializer<>(new StringSerializer()).serialize("t", new Windowed<>("eu", minute)));
        print("time-window-long", new TimeWindowedSerializer<>(new LongSerializer()).serialize("t", new Windowed<>(7L, minute)));
        var session = new Windowed<>("eu", new SessionWindow(start, end));
        print("session-window", new SessionWindowedSerializer<>(new StringSerializer()).serialize("t", session));
        print("window-changelog", WindowKeySchema.toStoreKeyBinary(Bytes.wrap("eu".getBytes()), start, 3).get());
    }

    static void print(String name, byte[] bytes) {
        System.out.println(name + " " + HexFormat.of().formatHex(bytes));
    }
}
