//! Who a user is, which groups they are in, and what that lets them do.
