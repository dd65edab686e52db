--- The live view of the repair tree.

local panels = require("suture.panels")
local style = require("suture.style")

local M = {}

local HEIGHT = 12
local namespace = vim.api.nvim_create_namespace("suture.tree")

-- What is in the window: the repair, and the node on each line.
local shown = { repair = nil, nodes = {} }

local function name_of(node)
  return node.depth == 0 and "Your code" or ("%d. %s"):format(node.id, node.origin)
end

local function node_chunks(node, branch)
  local passes = node.passed == node.total
  return {
    { branch, "SutureLens" },
    { passes and "✓ " or "✗ ", passes and "SutureOk" or "SutureError" },
    { name_of(node) },
    {
      ("  %d/%d pass · refined %d×"):format(node.passed, node.total, node.refined),
      "SutureLens",
    },
    { node.offered and " · offered" or "", "SutureOk" },
    { node.summary ~= "" and "  " .. node.summary:gsub("%s+", " ") or "" },
  }
end

local function opinions(node)
  local all = {}
  for _, verdict in ipairs(node.verdicts) do
    table.insert(all, "Model's verdict: " .. verdict)
  end
  for _, kind in ipairs({ "reflection", "critique" }) do
    if node[kind] ~= "" then
      table.insert(all, ("Model's %s: %s"):format(kind, node[kind]))
    end
  end
  return all
end

--- Each row is a node and the coloured chunks of one line about it.
local function layout(nodes, width)
  local children, rows = {}, {}
  for _, node in ipairs(nodes) do
    children[node.id] = {}
    if children[node.parent] then
      table.insert(children[node.parent], node)
    end
  end
  local function visit(node, branch, indent)
    table.insert(rows, { node, node_chunks(node, branch) })
    local below = children[node.id]
    local margin = indent .. (#below > 0 and "│ " or "  ")
    for _, opinion in ipairs(opinions(node)) do
      for _, line in ipairs(style.wrap(opinion, width - vim.fn.strchars(margin))) do
        table.insert(rows, { node, { { margin, "SutureLens" }, { line, "Comment" } } })
      end
    end
    for index, child in ipairs(below) do
      local is_last = index == #below
      visit(child, indent .. (is_last and "└ " or "├ "), indent .. (is_last and "  " or "│ "))
    end
  end
  if nodes[1] then
    visit(nodes[1], "", "")
  end
  return rows
end

local function draw(repair, win, buf)
  local chosen = shown.repair == repair and shown.nodes[vim.api.nvim_win_get_cursor(win)[1]]
  shown = { repair = repair, nodes = {} }
  local lines, colours, cursor = {}, {}, nil
  for number, row in ipairs(layout(repair.nodes or {}, style.width(buf))) do
    local line = ""
    for _, chunk in ipairs(row[2]) do
      table.insert(
        colours,
        { number - 1, #line, { end_col = #line + #chunk[1], hl_group = chunk[2] } }
      )
      line = line .. chunk[1]
    end
    lines[number], shown.nodes[number] = line, row[1]
    cursor = cursor or (chosen and chosen.id == row[1].id and number)
  end
  local state = repair.state
  local title = state and ("%s: %s"):format(state["function"], state.summary) or "Repair tree"
  local keys = "   (Enter: diff, q: close)"
  panels.fill(win, repair, title .. keys, #lines > 0 and lines or { "No candidates yet." })
  vim.api.nvim_buf_clear_namespace(buf, namespace, 0, -1)
  for _, colour in ipairs(colours) do
    vim.api.nvim_buf_set_extmark(buf, namespace, unpack(colour))
  end
  -- The cursor stays on its node while rows arrive above it.
  local now = shown.nodes[vim.api.nvim_win_get_cursor(win)[1]]
  if cursor and now.id ~= chosen.id then
    vim.api.nvim_win_set_cursor(win, { cursor, 0 })
  end
end

local function show_diff()
  local repair, node = shown.repair, shown.nodes[vim.fn.line(".")]
  if not node or node.depth == 0 then
    return vim.notify("Suture: Choose a candidate, below your own code.")
  end
  local function over()
    vim.notify("Suture: That repair is over. Start a new one.")
  end
  local sent = repair.client:request(
    "suture/nodeDiff",
    { id = repair.id, node = node.id },
    function(_, change)
      local tree_win = panels.find("tree")
      if not change then
        return over()
      elseif tree_win then
        local lines = vim.split(change.diff:gsub("^.-\n@@", "@@", 1):gsub("\r?\n$", ""), "\r?\n")
        local title = ("%s: %d/%d pass"):format(name_of(node), node.passed, node.total)
        local win = panels.open("diff", "diff", { split = "right", win = tree_win })
        vim.wo[win][0].wrap = false
        panels.fill(win, repair, title .. (node.offered and ", offered" or ", not offered"), lines)
        M.refresh(repair)
      end
    end
  )
  if not sent then
    over()
  end
end

function M.open(repair)
  local win, buf =
    panels.open("tree", "suture-tree", { split = "below", win = -1, height = HEIGHT })
  vim.wo[win][0].wrap = false
  vim.wo[win][0].cursorline = true
  vim.wo[win][0].winfixheight = true
  vim.keymap.set("n", "<CR>", show_diff, { buffer = buf, desc = "Show this candidate's diff" })
  vim.api.nvim_set_current_win(win)
  draw(repair, win, buf)
end

--- An open tree follows its repair, and turns to one that is running.
function M.refresh(repair)
  local win, buf = panels.find("tree")
  if win and (repair == shown.repair or (repair.state and repair.state.status == "running")) then
    draw(repair, win, buf)
  end
end

return M
