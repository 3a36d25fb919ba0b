//! `trestle quota`: each account's guarantee, and what it uses, borrows and lends.

use proto::accounting::{QuotaRow, Reply, Request, ShareQuery};
use serde_json::{Value, json};

use super::requests::{ask, unexpected};
use crate::client::Client;
use crate::command::{Outcome, print};
use crate::failure;
use crate::query::document::Syntax;
use crate::text::aligned;

#[derive(clap::Args)]
#[command(after_help = DETAILS)]
pub(crate) struct Quota {
    /// Only these accounts
    #[arg(short = 'A', long, value_name = "NAMES", value_delimiter = ',')]
    account: Vec<String>,
    /// Print no header
    #[arg(long)]
    noheader: bool,
    /// Print JSON, with memory in MiB
    #[arg(long)]
    json: bool,
}

const DETAILS: &str = "\
SHARE is what the account's own jobs are guaranteed at present: less than GUARANTEE while nodes are down, or where
accounts beneath it have guarantees of their own.

Example:
  sacctmgr modify account vision set GuaranteedTRES=gres/gpu:h100=32
  trestle quota -A vision";

const HEADER: [&str; 7] = ["ACCOUNT", "TRES", "GUARANTEE", "SHARE", "USED", "BORROWED", "LENT"];

impl Quota {
    pub fn run(self) -> Outcome {
        let query = ShareQuery { quotas_only: true, ..ShareQuery::default() };
        let Reply::Shares(shares) = ask(&mut Client::new()?, Request::Shares(query))? else { return Err(unexpected()) };
        let mut rows = shares.quotas;
        for name in &self.account {
            if !rows.iter().any(|row| row.account.eq_ignore_ascii_case(name)) {
                failure::warn(format_args!("no guarantee or loan of account {name} is to be seen"));
            }
        }
        if !self.account.is_empty() {
            rows.retain(|row| self.account.iter().any(|name| row.account.eq_ignore_ascii_case(name)));
        }
        if self.json {
            print(Syntax::JSON.text(&json!({"quotas": rows.iter().map(document).collect::<Vec<_>>()})))?;
        } else {
            let header = (!self.noheader).then(|| HEADER.map(str::to_owned));
            let lines: Vec<_> = header.into_iter().chain(rows.iter().map(cells)).collect();
            print(aligned(&lines).map(|line| line + "\n").collect::<String>())?;
        }
        Ok(0)
    }
}

fn cells(row: &QuotaRow) -> [String; HEADER.len()] {
    let account = if row.account.is_empty() { "(none)".to_owned() } else { row.account.clone() };
    let [guarantee, share, used, borrowed, lent] = row.texts();
    [account, row.tres.clone(), guarantee, share, used, borrowed, lent]
}

fn document(row: &QuotaRow) -> Value {
    let QuotaRow { account, tres, guarantee, share, used, borrowed, lent } = row;
    json!({
        "account": account,
        "tres": tres,
        "guarantee": guarantee,
        "share": share,
        "used": used,
        "borrowed": borrowed,
        "lent": lent,
    })
}
