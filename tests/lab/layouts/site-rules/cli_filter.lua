-- Runs defaults.lua, before.lua and after.lua of the current folder, if the case has left them there.
local function run(name)
    local rule = loadfile(name)
    return rule and rule() or slurm.SUCCESS
end

function slurm_cli_setup_defaults(given, early)
    options = given
    return run("defaults.lua")
end

function slurm_cli_pre_submit(given, place)
    options, offset = given, place
    return run("before.lua")
end

function slurm_cli_post_submit(place, job_id, step_id)
    offset, job, step = place, job_id, step_id
    return run("after.lua")
end
