--- `:checkhealth suture`. It runs no tests and calls no model.

local M = {}

local START_TIMEOUT_MS = 20000

local function check_program(options)
  local missing = options.missing_server()
  if missing then
    return vim.health.error(missing)
  end
  local cmd = vim.deepcopy(options.cmd)
  if cmd[#cmd] ~= "serve" then
    local advice = 'It usually does: { "suture", "serve" }'
    return vim.health.warn("cmd does not end in serve: " .. table.concat(cmd, " "), advice)
  end
  cmd[#cmd] = "--version"
  local started, process = pcall(vim.system, cmd, { text = true })
  local result = started and process:wait(START_TIMEOUT_MS) or { stderr = tostring(process) }
  if result.code == 0 then
    vim.health.ok(("%s (%s)"):format(vim.trim(result.stdout), vim.fn.exepath(cmd[1])))
  else
    local problem = ("`%s` failed: %s"):format(
      table.concat(cmd, " "),
      vim.trim(result.stderr or "")
    )
    vim.health.error(problem, "Install the server again; see :help suture-install")
  end
end

function M.check()
  vim.health.start("Suture")
  if vim.fn.has("nvim-0.11") == 0 then
    return vim.health.error("Suture needs Neovim 0.11 or later")
  end
  if vim.fn.exists("#suture.server#FileType") == 0 then
    vim.health.warn("setup has not run, so there are no code actions", 'require("suture").setup()')
  end
  local options = require("suture.options")
  check_program(options)
  for _, client in ipairs(vim.lsp.get_clients({ name = "suture" })) do
    vim.health.ok("Running in " .. vim.fn.fnamemodify(client.root_dir or ".", ":~"))
  end
  local model = options.settings.model or vim.env.SUTURE_MODEL
  vim.health.info(
    model and "Model: " .. tostring(model)
      or "No model in setup or SUTURE_MODEL: built-in edits only, unless the config file names one"
  )
  vim.health.info("To check a project's interpreter, pytest and model, run `suture doctor` in it")
  vim.health.info("The server's log is in " .. vim.lsp.log.get_filename())
end

return M
