nav.pools: Stock
warning.low_stock:
  one: '{{.Name}} has {{.Count}} item left'
  other: '{{.Name}} has {{.Count}} items left'
warning.low_stock.advice: Import more, or lower the pool's threshold.
pools.pool: Add stock to a pool
pools.pool.hint: Name a new pool or one that you have. The next page takes the file.
pools.open: Continue
pools.empty: No stock yet
pools.empty.advice: A pool holds items that are each sold once, such as card codes or accounts.
pool.low: Low
pool.sold_out: Sold out
pool.new: This pool has nothing yet
pool.new.advice: The first import makes it.
pool.low_below: Warn below
pool.low_below.hint: With fewer free items than this, the pool is low. With 0 it never is.
pool.no_items: No item has this status.
pool.reveal: Show secrets
pool.hide: Hide secrets
pool.remove: Remove
pool.remove.ask: Remove item {{.Name}}?
pool.remove.effect: If it is still free, it is deleted. You can import it again.
pool.empty: Remove all free
pool.empty.ask: Remove every free item of {{.Name}}?
pool.empty.effect: They are deleted, and only your own file can bring them back. Held, sold and retired items stay.
done.removed: Removed.
done.none_removed: Nothing was removed, since only a free item can be.
item.free: Free
item.held: Held
item.sold: Sold
item.retired: Retired
item.number: Item
item.secret: Secret
item.since: Since
action.import_items: Import stock
action.remove_items: Remove stock
action.reveal_items: Show secrets
action.configure_pool: Set low-stock threshold

import: Import
import.file: A file
import.file.hint: Text, CSV, xlsx or JSON, up to 16 MiB and 100,000 items. Repeats are skipped.
import.items: Or paste them, one on each line
import.options: How to read it
import.unsaid: Not said
import.format: Format
import.format.hint: Is each whole line one item, or is it a table?
import.format.text: Each line is an item
import.format.csv: A table
import.format.xlsx: An Excel workbook
import.format.json: A JSON list
import.charset: Character set
import.charset.hint: gbk for a file from Chinese Excel. Others are big5, utf-16le and windows-1252.
import.delimiter: Between columns
import.delimiter.hint: The character that separates a table's columns.
import.delimiter.comma: Comma
import.delimiter.semicolon: Semicolon
import.delimiter.tab: Tab
import.delimiter.pipe: Vertical bar
import.sheet: Sheet
import.sheet.hint: The one to read, by name or by number from 1.
import.skip: Lines to skip
import.skip.hint: How many lines at the top are a title or a header.
import.header: First row
import.header.hint: Does it name the columns, or is it for sale?
import.header.true: Names the columns
import.header.false: Is an item
import.columns: Columns for the buyer
import.columns.hint: By letter or name, such as B,C. Leave out costs and notes.
import.as_is: Doubtful values
import.as_is.hint: They look like notes, or as if a spreadsheet had rounded them or dropped their zeros. Check them against their source first.
import.as_is.true: Import them as they are
import.refused: Nothing was imported.
import.refused.line: Nothing was imported. Look at line {{.Line}}.
import.one_source: Choose a file or paste the items, but not both.
import.too_large: Nothing was imported, since that is over 16 MiB. Split it.
import.no_key: Nothing was imported. Set PAWL_SECRET_KEY, which encrypts the stock, to the same value on every node, and restart them.
import.lost: The import got no proper answer. A proxy may limit uploads, or the file may have changed since you chose it. It is safe to choose it and import it again.
import.added:
  one: '{{.Count}} item was added.'
  other: '{{.Count}} items were added.'
import.repeated:
  one: '{{.Count}} repeat was skipped:'
  other: '{{.Count}} repeats were skipped:'
import.same_as: Line {{.Line}} is the same as line {{.First}}
import.in_stock: Line {{.Line}} is in {{.Pool}} already ({{.Status}})
import.first_repeats: Only the first {{.Count}} are listed.
import.read_columns: 'Columns that buyers get:'
import.ignored: 'Lines left out, such as a header:'
