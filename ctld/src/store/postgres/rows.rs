//! The rows of the SQLite tables as pairs of bytes, so that PostgreSQL need know nothing of their columns.
//!
//! A key is the table's name and then the primary key. A key or a row is a run of values, each a tag and then eight
//! bytes for a number, or four of length and the bytes. A row of no values is one that was deleted.

use rusqlite::Connection;
use rusqlite::types::ValueRef;

use super::libpq;
use crate::database::StoreError;
use crate::database::tables::{parameters, values};
use crate::store::schema;

/// A key and its row.
pub(super) type Entry = (Vec<u8>, Vec<u8>);

/// The keys and the rows, as two parameters.
pub(super) fn columns(entries: &[Entry]) -> [Vec<u8>; 2] {
    [libpq::array(entries.iter().map(|(key, _)| &key[..])), libpq::array(entries.iter().map(|(_, row)| &row[..]))]
}

struct Table {
    name: String,
    key: Vec<String>,
    /// How many values a row has.
    width: usize,
    /// Gives the key and then the row.
    select_all: String,
    select: String,
    insert: String,
    delete: String,
}

pub(super) struct Tables(Vec<Table>);

impl Tables {
    pub fn of(connection: &Connection) -> rusqlite::Result<Self> {
        let words = |sql: &str| -> rusqlite::Result<Vec<String>> {
            connection.prepare(sql)?.query_map([], |row| row.get(0))?.collect()
        };
        let table = |name: String| {
            let mut columns = words(&format!("SELECT name FROM pragma_table_info('{name}') ORDER BY cid"))?;
            let mut key = words(&format!("SELECT name FROM pragma_table_info('{name}') WHERE pk ORDER BY pk"))?;
            if key.is_empty() {
                key.push("rowid".into());
                columns.push("rowid".into());
            }
            let is_key = key.iter().map(|column| format!("{column} = ?")).collect::<Vec<_>>().join(" AND ");
            let width = columns.len();
            let columns = columns.join(", ");
            Ok(Table {
                select_all: format!("SELECT {}, {columns} FROM {name}", key.join(", ")),
                select: format!("SELECT {columns} FROM {name} WHERE {is_key}"),
                insert: format!("INSERT OR REPLACE INTO {name} ({columns}) VALUES ({})", vec!["?"; width].join(", ")),
                delete: format!("DELETE FROM {name} WHERE {is_key}"),
                name,
                key,
                width,
            })
        };
        let names = schema::table_names(connection)?;
        names.into_iter().map(table).collect::<rusqlite::Result<_>>().map(Self)
    }

    /// From now on this connection notes the key of each row that it writes, for [`Self::take_changes`].
    pub fn watch(&self, connection: &Connection) -> rusqlite::Result<()> {
        let widest = self.0.iter().map(|table| table.key.len()).max().unwrap_or(0);
        let columns: String = (0..widest).map(|place| format!(", key{place}")).collect();
        // Without recursion a row that REPLACE deletes would fire no trigger.
        let mut sql = format!(
            "PRAGMA temp_store = MEMORY; PRAGMA recursive_triggers = ON; CREATE TEMP TABLE written (source{columns});"
        );
        for (index, Table { name, key, .. }) in self.0.iter().enumerate() {
            let note = |side: &str| {
                let value = |place| key.get(place).map_or(", NULL".into(), |column| format!(", {side}.{column}"));
                format!("INSERT INTO written VALUES ({index}{});", (0..widest).map(value).collect::<String>())
            };
            for (event, notes) in
                [("INSERT", note("new")), ("UPDATE", note("old") + &note("new")), ("DELETE", note("old"))]
            {
                sql += &format!("CREATE TEMP TRIGGER {name}_{event} AFTER {event} ON main.{name} BEGIN {notes} END;");
            }
        }
        connection.execute_batch(&sql)
    }

    /// Each row that was written since the last call, once and as it is now.
    pub fn take_changes(&self, connection: &Connection) -> rusqlite::Result<Vec<Entry>> {
        let mut entries = Vec::new();
        let mut written = connection.prepare_cached("SELECT DISTINCT * FROM written")?;
        let mut written = written.query([])?;
        while let Some(note) = written.next()? {
            let table = &self.0[note.get::<_, usize>(0)?];
            let key = &values(note)?[1..=table.key.len()];
            let mut select = connection.prepare_cached(&table.select)?;
            let mut found = select.query(parameters(key))?;
            let row = found.next()?.map(values).transpose()?;
            entries.push((table.encode_key(key), encode(&row.unwrap_or_default())));
        }
        connection.prepare_cached("DELETE FROM written")?.execute([])?;
        Ok(entries)
    }

    pub fn each(
        &self,
        connection: &Connection,
        mut take: impl FnMut(Entry) -> Result<(), StoreError>,
    ) -> Result<(), StoreError> {
        for table in &self.0 {
            let mut select = connection.prepare(&table.select_all)?;
            let mut rows = select.query([])?;
            while let Some(row) = rows.next()? {
                let all = values(row)?;
                let (key, row) = all.split_at(table.key.len());
                take((table.encode_key(key), encode(row)))?;
            }
        }
        Ok(())
    }

    pub fn clear(&self, connection: &Connection) -> rusqlite::Result<()> {
        self.0.iter().try_for_each(|table| connection.execute_batch(&format!("DELETE FROM {}", table.name)))
    }

    pub fn apply(&self, connection: &Connection, key: &[u8], row: &[u8]) -> Result<(), StoreError> {
        let (sql, values) = self.statement(key, row).ok_or_else(|| {
            StoreError::Unusable(format!(
                "the row with the key {} in PostgreSQL is damaged, or is a newer Trestle's; run that, or put a backup \
                 in place with `trestle restore --replace FILE`",
                key.escape_ascii()
            ))
        })?;
        connection.prepare_cached(sql)?.execute(parameters(&values))?;
        Ok(())
    }

    /// What inserts or deletes the row, with its parameters. Nothing if the row fits no table.
    fn statement<'a>(&self, key: &'a [u8], row: &'a [u8]) -> Option<(&str, Vec<ValueRef<'a>>)> {
        let key = decode(key)?;
        let row = decode(row)?;
        let (name, key) = key.split_first()?;
        let table = self.0.iter().find(|table| *name == ValueRef::from(table.name.as_str()))?;
        if row.is_empty() && key.len() == table.key.len() {
            Some((&table.delete, key.to_vec()))
        } else if row.len() == table.width {
            Some((&table.insert, row))
        } else {
            None
        }
    }
}

impl Table {
    fn encode_key(&self, key: &[ValueRef]) -> Vec<u8> {
        [encode(&[self.name.as_str().into()]), encode(key)].concat()
    }
}

fn encode(values: &[ValueRef]) -> Vec<u8> {
    let mut bytes = Vec::new();
    for value in values {
        match *value {
            ValueRef::Null => bytes.push(b'n'),
            ValueRef::Integer(number) => bytes.extend(b"i".iter().chain(&number.to_be_bytes())),
            ValueRef::Real(number) => bytes.extend(b"r".iter().chain(&number.to_be_bytes())),
            ValueRef::Text(run) | ValueRef::Blob(run) => {
                bytes.push(if matches!(value, ValueRef::Text(_)) { b't' } else { b'b' });
                bytes.extend((run.len() as u32).to_be_bytes());
                bytes.extend(run);
            }
        }
    }
    bytes
}

fn decode(mut bytes: &[u8]) -> Option<Vec<ValueRef<'_>>> {
    let mut values = Vec::new();
    while let Some(&tag) = bytes.split_off_first() {
        values.push(match tag {
            b'n' => ValueRef::Null,
            b'i' => ValueRef::Integer(i64::from_be_bytes(bytes.split_off(..8)?.try_into().ok()?)),
            b'r' => ValueRef::Real(f64::from_be_bytes(bytes.split_off(..8)?.try_into().ok()?)),
            b't' | b'b' => {
                let length = u32::from_be_bytes(bytes.split_off(..4)?.try_into().ok()?);
                let run = bytes.split_off(..length as usize)?;
                if tag == b't' { ValueRef::Text(run) } else { ValueRef::Blob(run) }
            }
            _ => return None,
        });
    }
    Some(values)
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use proptest::prelude::*;

    use super::*;

    fn database() -> (Connection, Tables) {
        let connection = Connection::open_in_memory().unwrap();
        let tables = "CREATE TABLE plain (value); INSERT INTO plain VALUES (0);
                      CREATE TABLE named (id INTEGER PRIMARY KEY, name BLOB UNIQUE);
                      CREATE TABLE pairs (a TEXT, b INTEGER, value, PRIMARY KEY (b, a)) WITHOUT ROWID;";
        connection.execute_batch(tables).unwrap();
        let tables = Tables::of(&connection).unwrap();
        (connection, tables)
    }

    fn contents(connection: &Connection, tables: &Tables) -> BTreeMap<Vec<u8>, Vec<u8>> {
        let mut rows = BTreeMap::new();
        let keep = |(key, row)| {
            assert_eq!(rows.insert(key, row), None);
            Ok(())
        };
        tables.each(connection, keep).unwrap();
        rows
    }

    proptest! {
        #[test]
        fn a_follower_that_skips_commits_ends_with_the_same_rows(
            writes in prop::collection::vec((0..7usize, 0..4i64, 0..4i64, any::<bool>()), 0..40),
        ) {
            const WRITES: [&str; 7] = [
                "UPDATE plain SET value = ?1 / (?2 + 0.0)",
                "INSERT OR REPLACE INTO named VALUES (?1, zeroblob(?2))",
                "UPDATE OR REPLACE named SET id = ?1 WHERE id = ?2",
                "DELETE FROM named WHERE id IN (?1, ?2)",
                "INSERT INTO pairs VALUES (?1, ?2, 0) ON CONFLICT DO UPDATE SET value = value + 1",
                "UPDATE OR REPLACE pairs SET b = ?1 WHERE b = ?2",
                "DELETE FROM pairs WHERE b BETWEEN ?1 AND ?2",
            ];
            let ((leader, tables), (follower, _)) = (database(), database());
            tables.watch(&leader).unwrap();
            let mut unread = BTreeMap::new();
            for (kind, first, second, follows) in writes {
                leader.execute(WRITES[kind], (first, second)).unwrap();
                unread.extend(tables.take_changes(&leader).unwrap());
                if follows {
                    for (key, row) in std::mem::take(&mut unread) {
                        tables.apply(&follower, &key, &row).unwrap();
                    }
                    prop_assert_eq!(contents(&leader, &tables), contents(&follower, &tables));
                }
            }
        }
    }

    #[test]
    fn the_encoding_is_fixed_and_a_cut_one_is_refused() {
        let row = [ValueRef::Null, ValueRef::Integer(258), ValueRef::Text(b"ab"), ValueRef::Blob(b"\0")];
        let bytes = b"ni\0\0\0\0\0\0\x01\x02t\0\0\0\x02abb\0\0\0\x01\0";
        assert_eq!(encode(&row), bytes);
        assert_eq!(decode(bytes), Some(row.to_vec()));
        assert_eq!(decode(&bytes[..bytes.len() - 1]), None);
    }
}
