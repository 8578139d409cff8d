//! Which partition an id belongs to, and which shard holds a partition.

use crate::config::KafkaConfig;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Layout {
    pub partitions: usize,
    pub shards: usize,
    /// This node's.
    pub shard: usize,
}

impl Layout {
    pub fn new(config: &KafkaConfig) -> Self {
        Self { partitions: config.partitions, shards: config.shards(), shard: config.own_shard() }
    }

    /// Where Kafka's Java producer puts a message with this key.
    pub fn partition_of(&self, id: &str) -> usize {
        (murmur2(id.as_bytes()) & 0x7fff_ffff) as usize % self.partitions
    }

    pub fn shard_of(&self, id: &str) -> usize {
        self.partition_of(id) % self.shards
    }

    pub fn holds(&self, id: &str) -> bool {
        self.shard_of(id) == self.shard
    }

    pub fn holds_partition(&self, partition: usize) -> bool {
        partition % self.shards == self.shard
    }

    pub fn own_partitions(&self) -> impl Iterator<Item = usize> + use<> {
        (self.shard..self.partitions).step_by(self.shards)
    }
}

/// 32-bit MurmurHash2, with Kafka's seed.
fn murmur2(bytes: &[u8]) -> u32 {
    const SEED: u32 = 0x9747_b28c;
    let scramble = |value: u32| value.wrapping_mul(0x5bd1_e995);
    let (words, tail) = bytes.as_chunks();
    let mut hash = words.iter().fold(SEED ^ bytes.len() as u32, |hash, &word| {
        let word = scramble(u32::from_le_bytes(word));
        scramble(hash) ^ scramble(word ^ word >> 24)
    });
    if !tail.is_empty() {
        hash = scramble(hash ^ tail.iter().rfold(0, |word, &byte| word << 8 | u32::from(byte)));
    }
    hash = scramble(hash ^ hash >> 13);
    hash ^ hash >> 15
}
