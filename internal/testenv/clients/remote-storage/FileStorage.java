import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.kafka.server.log.remote.storage.LogSegmentData;
import org.apache.kafka.server.log.remote.storage.RemoteLogSegmentMetadata;
import org.apache.kafka.server.log.remote.storage.RemoteResourceNotFoundException;
import org.apache.kafka.server.log.remote.storage.RemoteStorageException;
import org.apache.kafka.server.log.remote.storage.RemoteStorageManager;

/**
 * Tiered storage in a folder. Each read of a segment adds a byte to the file TOPIC.reads, and takes as many milliseconds as
 * TOPIC.delay says. If the word "cached" follows the number, a segment is slow only for that long after its first read began.
 */
public class FileStorage implements RemoteStorageManager {
    private final Map<Path, Long> cachedAt = new ConcurrentHashMap<>();
    private Path folder;

    @Override
    public void configure(Map<String, ?> settings) {
        folder = Path.of(System.getProperty("remote.storage.folder"));
    }

    private Path file(RemoteLogSegmentMetadata segment, Object kind) {
        return folder.resolve(segment.remoteLogSegmentId().id() + "." + kind);
    }

    @Override
    public Optional<RemoteLogSegmentMetadata.CustomMetadata> copyLogSegmentData(RemoteLogSegmentMetadata segment, LogSegmentData data)
            throws RemoteStorageException {
        try {
            Files.copy(data.logSegment(), file(segment, "log"));
            Files.copy(data.offsetIndex(), file(segment, IndexType.OFFSET));
            Files.copy(data.timeIndex(), file(segment, IndexType.TIMESTAMP));
            Files.copy(data.producerSnapshotIndex(), file(segment, IndexType.PRODUCER_SNAPSHOT));
            if (data.transactionIndex().isPresent()) {
                Files.copy(data.transactionIndex().get(), file(segment, IndexType.TRANSACTION));
            }
            ByteBuffer index = data.leaderEpochIndex().duplicate();
            byte[] epochs = new byte[index.remaining()];
            index.get(epochs);
            Files.write(file(segment, IndexType.LEADER_EPOCH), epochs);
            return Optional.empty();
        } catch (IOException e) {
            throw new RemoteStorageException(e);
        }
    }

    @Override
    public InputStream fetchLogSegment(RemoteLogSegmentMetadata segment, int start) throws RemoteStorageException {
        return fetchLogSegment(segment, start, segment.segmentSizeInBytes() - 1);
    }

    @Override
    public InputStream fetchLogSegment(RemoteLogSegmentMetadata segment, int start, int last) throws RemoteStorageException {
        String topic = segment.topicIdPartition().topic();
        try {
            Files.writeString(folder.resolve(topic + ".reads"), ".", StandardOpenOption.CREATE, StandardOpenOption.APPEND);
            byte[] log = Files.readAllBytes(file(segment, "log"));
            delay(folder.resolve(topic + ".delay"), file(segment, "log"));
            return new ByteArrayInputStream(log, start, last + 1 - start);
        } catch (IOException e) {
            throw new RemoteStorageException(e);
        }
    }

    private void delay(Path setting, Path segment) throws IOException {
        if (!Files.exists(setting)) {
            return;
        }
        String[] words = Files.readString(setting).split(" ");
        long now = System.currentTimeMillis();
        long delayed = now + Long.parseLong(words[0]);
        long until = words.length > 1 ? cachedAt.computeIfAbsent(segment, key -> delayed) : delayed;
        try {
            Thread.sleep(Math.max(until - now, 0));
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt(); // as for a read from a socket, which an interrupt does not end
        }
    }

    @Override
    public InputStream fetchIndex(RemoteLogSegmentMetadata segment, IndexType type) throws RemoteStorageException {
        try {
            return new ByteArrayInputStream(Files.readAllBytes(file(segment, type)));
        } catch (NoSuchFileException e) {
            throw new RemoteResourceNotFoundException(e);
        } catch (IOException e) {
            throw new RemoteStorageException(e);
        }
    }

    @Override
    public void deleteLogSegmentData(RemoteLogSegmentMetadata segment) {}

    @Override
    public void close() {}
}
