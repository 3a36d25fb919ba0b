//! Services and crontabs. Their jobs are stored as any others are.

use std::sync::Arc;

use proto::container::Container;
use proto::{Batch, Bytes, JobId, Limit, Time};
use trestle_core::{Blob, Crontab, Definition, EveryNode, Payload};

use super::job::SpecRecord;
use crate::database::Stores;

mirror!(CrontabRecord of Crontab { uid: u32, text: String, entries: Vec<(JobId, Vec<u32>)>, });

stored_as!(Container);

mirror!(LimitRecord of Limit { name: String, soft: u64, });

mirror!(BatchRecord of Batch {
    arguments: Vec<Bytes>,
    login_environment: bool,
    umask: u32,
    limits: Vec<LimitRecord>,
    append: Option<bool>,
    sample_seconds: Option<u32>,
    container: Option<Container>,
} without script, environment);

record!(EveryNodeRecord { only: Option<String>, except: Vec<String> });

record!(ServiceRecord {
    spec: SpecRecord,
    script: Bytes,
    environment: Bytes,
    batch: BatchRecord,
    begin: Option<Time>,
    every_node: Option<EveryNodeRecord>,
    has_served: bool,
});

stored_as! {
    EveryNode => EveryNodeRecord,
        |it: &EveryNode| EveryNodeRecord { only: it.only.clone(), except: it.except.iter().cloned().collect() },
        |it: EveryNodeRecord| EveryNode { only: it.only, except: it.except.into_iter().collect() };
}

impl Stores<Definition> for ServiceRecord {
    fn store(definition: &Definition) -> Self {
        let Payload { script, environment, rest } = &*definition.payload;
        Self {
            spec: Stores::store(&definition.spec),
            script: script.bytes.clone().into(),
            environment: environment.bytes.clone().into(),
            batch: Stores::store(rest),
            begin: definition.begin,
            every_node: Stores::store(&definition.every_node),
            has_served: definition.has_served,
        }
    }

    fn load(self) -> Definition {
        let payload = Payload {
            script: Blob::new(self.script.0),
            environment: Blob::new(self.environment.0),
            rest: self.batch.load(),
        };
        Definition {
            spec: self.spec.load(),
            payload: Arc::new(payload),
            begin: self.begin,
            every_node: self.every_node.load(),
            has_served: self.has_served,
        }
    }
}
