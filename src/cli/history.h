// The REPL's earlier entries, in readline's list and in a file under the XDG state folder. The file has one line for
// each entry, added as it is made, so that a crash loses nothing and several REPLs can be open at once.
#pragma once

void history_load(void);
void history_keep(const char *entry);
