-- Runs submit.lua or modify.lua of the job's working folder, if the case has left one there.
-- They see `job`, `rec`, `parts` and `uid`. `note(TABLE, NAMES)` adds a line with those fields to the file notes.
local function run(folder, name)
    local rule = loadfile(folder .. "/" .. name)
    function note(record, names)
        local words = {}
        for name in names:gmatch("%S+") do
            local value = record[name]
            words[#words + 1] = name .. "=" .. (type(value) == "number" and ("%.0f"):format(value) or tostring(value))
        end
        local file = io.open(folder .. "/notes", "a")
        file:write(table.concat(words, " "), "\n")
        file:close()
    end
    return rule and rule() or slurm.SUCCESS
end

function slurm_job_submit(job_desc, part_list, submit_uid)
    job, parts, uid = job_desc, part_list, submit_uid
    return run(job.work_dir, "submit.lua")
end

function slurm_job_modify(job_desc, job_rec, part_list, modify_uid)
    job, rec, parts, uid = job_desc, job_rec, part_list, modify_uid
    return run(rec.work_dir, "modify.lua")
end
