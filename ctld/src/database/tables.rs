//! The tables that a controller starts from, and the only way to write them.
//!
//! Each row ends with a checksum of itself, which shows a row that has changed. The one row of `cluster` holds the sum of
//! those, which shows a row that has gone or come back.

use proto::JobId;
use rusqlite::types::{ToSqlOutput, Value, ValueRef};
use rusqlite::{Connection, OptionalExtension, Result, Row, params_from_iter};

use super::encoding::{checksum_of, unreadable};

pub struct Table {
    pub name: &'static str,
    /// What an error calls a row, before its key.
    noun: &'static str,
    /// How many columns, from the first, make up the key.
    pub key_width: usize,
    is_key: &'static str,
}

pub const JOBS: Table = Table { name: "live_jobs", noun: "the record of job", key_width: 1, is_key: "id = ?" };
pub const PLACEMENTS: Table =
    Table { name: "placements", noun: "the placement of job", key_width: 1, is_key: "job = ?" };
pub const PAYLOADS: Table = Table { name: "payloads", noun: "the submission of job", key_width: 1, is_key: "job = ?" };
pub const RECORDS: Table =
    Table { name: "records", noun: "the record of", key_width: 2, is_key: "kind = ? AND key = ?" };
pub const ALL: [Table; 4] = [JOBS, PLACEMENTS, PAYLOADS, RECORDS];

/// A moment in the life of a state. Later ones are greater.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Moment {
    pub epoch: i64,
    pub commits: i64,
}

/// The row of `cluster`.
pub struct Head {
    pub moment: Moment,
    pub next_job_id: JobId,
    pub secret: Vec<u8>,
    sum: i64,
}

impl Head {
    pub fn read(connection: &Connection) -> Result<Self> {
        let (head, stored) = Self::read_unchecked(connection)?;
        if checksum_of(&head.values()) != stored {
            return Err(unreadable(0, "the cluster's record fails its checksum".into()));
        }
        Ok(head)
    }

    fn read_unchecked(connection: &Connection) -> Result<(Self, i64)> {
        let sql = "SELECT epoch, commits, next_job_id, secret, sum, checksum FROM cluster";
        connection.prepare_cached(sql)?.query_row([], |row| {
            let moment = Moment { epoch: row.get(0)?, commits: row.get(1)? };
            Ok((Self { moment, next_job_id: row.get(2)?, secret: row.get(3)?, sum: row.get(4)? }, row.get(5)?))
        })
    }

    fn values(&self) -> [ValueRef<'_>; 5] {
        let Moment { epoch, commits } = self.moment;
        [number(epoch), number(commits), number(self.next_job_id), ValueRef::Blob(&self.secret), number(self.sum)]
    }

    pub fn write(&self, connection: &Connection) -> Result<()> {
        let sql = "UPDATE cluster SET epoch = ?, commits = ?, next_job_id = ?, secret = ?, sum = ?, checksum = ?";
        let values = self.values();
        connection.prepare_cached(sql)?.execute(with_checksum(&values, checksum_of(&values))).map(drop)
    }
}

/// One commit's writes, within the caller's transaction. They are whole only after [`Self::finish`].
pub struct Writes<'a> {
    pub connection: &'a Connection,
    pub head: Head,
}

impl<'a> Writes<'a> {
    pub fn begin(connection: &'a Connection) -> Result<Self> {
        Ok(Self { connection, head: Head::read(connection)? })
    }

    pub fn put(&mut self, table: &Table, row: &[ValueRef]) -> Result<()> {
        let old = self.stored_checksum(table, &row[..table.key_width])?;
        let new = checksum_of(row);
        let sql = format!("INSERT OR REPLACE INTO {} VALUES ({}?)", table.name, "?, ".repeat(row.len()));
        self.connection.prepare_cached(&sql)?.execute(with_checksum(row, new))?;
        self.head.sum = self.head.sum.wrapping_add(new).wrapping_sub(old.unwrap_or(0));
        Ok(())
    }

    pub fn remove(&mut self, table: &Table, key: &[ValueRef]) -> Result<()> {
        let Some(old) = self.stored_checksum(table, key)? else { return Ok(()) };
        let sql = format!("DELETE FROM {} WHERE {}", table.name, table.is_key);
        self.connection.prepare_cached(&sql)?.execute(parameters(key))?;
        self.head.sum = self.head.sum.wrapping_sub(old);
        Ok(())
    }

    /// For rows that were copied from another state, checksums and all.
    pub fn sum_again(&mut self) -> Result<()> {
        self.head.sum = 0;
        for Table { name, .. } in &ALL {
            let sql = format!("SELECT coalesce(sum(checksum), 0) FROM {name}");
            self.head.sum += self.connection.query_row(&sql, [], |row| row.get::<_, i64>(0))?;
        }
        Ok(())
    }

    pub fn finish(mut self) -> Result<Head> {
        self.head.moment.commits += 1;
        self.head.write(self.connection)?;
        Ok(self.head)
    }

    fn stored_checksum(&self, table: &Table, key: &[ValueRef]) -> Result<Option<i64>> {
        let sql = format!("SELECT checksum FROM {} WHERE {}", table.name, table.is_key);
        self.connection.prepare_cached(&sql)?.query_row(parameters(key), |row| row.get(0)).optional()
    }
}

/// Reads every row, and names the first that is damaged.
pub fn verify(connection: &Connection) -> Result<()> {
    let head = Head::read(connection)?;
    let mut sum = 0;
    for table in &ALL {
        sum += table.verify_rows(connection)?;
    }
    if sum != head.sum {
        return Err(unreadable(0, "the queue lacks a record, or has one that was deleted".into()));
    }
    Ok(())
}

impl Table {
    /// Gives the sum of the rows' checksums, if each row is sound.
    pub fn verify_rows(&self, connection: &Connection) -> Result<i64> {
        let mut select = connection.prepare(&format!("SELECT * FROM {}", self.name))?;
        select.query_map([], |row| self.verify(row))?.sum()
    }

    /// Gives the checksum of a whole row of this table, if that is sound.
    pub fn verify(&self, row: &Row) -> Result<i64> {
        let mut values = values(row)?;
        let stored = values.pop().and_then(|value| value.as_i64().ok());
        self.check(&values, stored)
    }

    /// The same for a row's values, and the checksum that was stored with them.
    pub fn check(&self, values: &[ValueRef], stored: Option<i64>) -> Result<i64> {
        let checksum = checksum_of(values);
        if stored == Some(checksum) {
            return Ok(checksum);
        }
        let key: Vec<String> = values.iter().take(self.key_width).map(|value| show(*value)).collect();
        Err(unreadable(0, format!("{} {} fails its checksum", self.noun, key.join(" "))))
    }
}

/// The step to format 2.
pub fn add_checksums(connection: &Connection) -> Result<()> {
    for Table { name, key_width, is_key, .. } in &ALL {
        let mut select = connection.prepare(&format!("SELECT * FROM {name}"))?;
        let checksum_and_key = |row: &Row| {
            let values = values(row)?;
            let key = values.iter().take(*key_width).map(|&value| Value::from(value));
            Ok([Value::Integer(checksum_of(&values))].into_iter().chain(key).collect())
        };
        let updates: Vec<Vec<Value>> = select.query_map([], checksum_and_key)?.collect::<Result<_>>()?;
        connection.execute_batch(&format!("ALTER TABLE {name} ADD checksum INTEGER"))?;
        let mut update = connection.prepare(&format!("UPDATE {name} SET checksum = ? WHERE {is_key}"))?;
        for values in updates {
            update.execute(params_from_iter(values))?;
        }
    }
    connection.execute_batch(
        "ALTER TABLE cluster ADD commits INTEGER;
         ALTER TABLE cluster ADD sum INTEGER;
         ALTER TABLE cluster ADD checksum INTEGER;
         UPDATE cluster SET commits = 0, sum = 0, checksum = 0;",
    )?;
    let mut writes = Writes { connection, head: Head::read_unchecked(connection)?.0 };
    writes.sum_again()?;
    writes.head.write(connection)
}

pub fn number(value: impl Into<i64>) -> ValueRef<'static> {
    ValueRef::Integer(value.into())
}

pub fn show(value: ValueRef) -> String {
    match value {
        ValueRef::Integer(number) => number.to_string(),
        ValueRef::Text(text) => text.escape_ascii().to_string(),
        _ => "?".into(),
    }
}

pub fn values<'a>(row: &'a Row) -> Result<Vec<ValueRef<'a>>> {
    (0..row.as_ref().column_count()).map(|column| row.get_ref(column)).collect()
}

pub fn parameters<'a>(values: &'a [ValueRef<'a>]) -> impl rusqlite::Params + 'a {
    params_from_iter(values.iter().copied().map(ToSqlOutput::Borrowed))
}

fn with_checksum<'a>(values: &'a [ValueRef<'a>], checksum: i64) -> impl rusqlite::Params + 'a {
    params_from_iter(values.iter().copied().chain([ValueRef::Integer(checksum)]).map(ToSqlOutput::Borrowed))
}
