vim.api.nvim_create_user_command("Suture", function(given)
  require("suture").run(given.fargs[1] or "repair")
end, {
  nargs = "?",
  bar = true,
  desc = "Repair a failing Python function",
  complete = function(typed)
    return vim.tbl_filter(function(name)
      return vim.startswith(name, typed)
    end, require("suture.commands").names())
  end,
})
